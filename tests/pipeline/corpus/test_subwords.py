from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simmt.model.vocabulary import UNK, Vocabulary
from simmt.pipeline.corpus.vocabularies import learn_subwords
from simmt.pipeline.plan.data import VocabularyParams

ALPHABET = "abß+@<>▁犬"
words = st.text(ALPHABET, min_size=1, max_size=9)


@given(st.lists(words, max_size=30), st.lists(words, max_size=6), st.integers(1, 60))
def test_any_words_of_known_characters_are_spelt_and_come_back(tmp_path_factory, seen, new, size):
    path = tmp_path_factory.getbasetemp() / "pieces.txt"
    learn_subwords(Counter([ALPHABET, *seen]), size).save(path)
    vocabulary = Vocabulary.load(path)
    ids = vocabulary.encode([*seen, *new])
    assert UNK not in ids and vocabulary.decode(ids) == [*seen, *new]
    assert len(vocabulary.word_ends(ids)) == len(seen) + len(new)


@given(st.lists(words, min_size=1, max_size=30), st.integers(10, 60))
def test_the_pieces_do_not_depend_on_the_run_or_the_order_of_the_text(seen, size):
    one, other = (learn_subwords(Counter(each), size) for each in (seen, reversed(seen)))
    assert one.lines() == other.lines()


def test_frequent_words_stay_whole_and_rare_ones_share_their_pieces():
    vocabulary = learn_subwords({"haus": 50, "boot": 40, "hausboot": 1, "hausbar": 1}, 18)
    spelt = [[vocabulary.decode([i])[0] for i in vocabulary.spell(w)] for w in ("boot", "hausboot")]
    assert spelt == [["boot"], ["haus", "boot"]]
    assert "hau" not in vocabulary.open_subwords  # only a step on the way


def test_a_word_with_an_unseen_character_is_one_unknown_word():
    vocabulary = learn_subwords({"abc": 1}, 10)
    assert vocabulary.encode(["aéc", "é", "abé"]) == [UNK] * 3 and "aéc" not in vocabulary


def test_a_file_whose_ids_would_shift_is_refused(tmp_path):
    (tmp_path / "target.txt").write_text("a +\nb\n")
    with pytest.raises(ValueError, match="a word after its open subwords"):
        Vocabulary.load(tmp_path / "target.txt")


def test_subwords_and_a_count_limit_exclude_each_other():
    with pytest.raises(ValueError, match="Drop min_count"):
        VocabularyParams(subwords=100, min_count=2)
