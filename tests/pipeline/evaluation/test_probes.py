from pathlib import Path

import pytest

from simmt.common.errors import InputError
from simmt.common.textfiles import write_lines
from simmt.pipeline.corpus.masks import Masked
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.evaluation.masked_words import Lexicon, MaskedWords
from simmt.pipeline.plan import Split, paths
from simmt.pipeline.systems.network.decoder import contrastive_statistics, partners


def split(*lines):
    return [line.split() for line in lines]


def test_a_hidden_word_is_right_if_its_word_of_the_reference_is_written():
    lexicon = Lexicon(
        split("a red dog", "a red cat", "a blue dog", "a cow", "a hen") * 3,
        split("un chien rouge", "un chat rouge", "un chien bleu", "une vache", "une poule") * 3,
    )
    sources, references = split("a red dog", "a teal cat"), split("un chien rouge", "un chat vert")
    words = MaskedWords(lexicon, sources, references, [Masked([0, 1, 2], [1, 2])] * 2)
    assert words.wanted == [(0, "rouge"), (0, "chien"), (1, "chat")]  # teal is not known
    assert words.statistics(["un chien bleu", "chats"]).tolist() == [[100, 2], [0, 1]]


def test_a_rare_form_beats_a_common_word_that_only_keeps_company():
    pairs = [("in red", "v červeném")] * 30 + [("in red", "v červených")] * 3
    pairs += [("in town", "v městě")] * 100 + [("home", "doma")] * 100
    lexicon = Lexicon(*(split(*side) for side in zip(*pairs, strict=True)))
    assert lexicon.translation("red", ["v", "červených"]) == "červených"
    assert lexicon.translation("red", ["v", "rudém"]) is None


def test_pictures_and_pairs_are_counted_and_a_tie_is_half_right():
    own, other = [1, 1, 1, 2, 1, 1, 1], [2, 2, 2, 1, 1, 1, 2]
    found = contrastive_statistics(own, other, [1, 0, 3, 2, 5, 4, 6])
    assert found["contrastive"].sum(axis=0).tolist() == [200, 3]
    assert found["contrastive_both"].sum(axis=0).tolist() == [100, 3]
    assert found["contrastive_strict"].sum(axis=0).tolist() == [150, 3]


def test_pairs_are_found_by_their_lines_in_the_whole_split(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(paths.text("en", "pairs"), "aabb")
    Selection([1, 2, 3], [None] * 3).save(paths.sentences("pairs"))
    assert partners(Split("pairs", "pairs", "en", Path())) == [0, 2, 1]
    for lines in ("aabc", "aab"):
        write_lines(paths.text("en", "pairs"), lines)
        with pytest.raises(InputError, match="line 3 is not repeated"):
            partners(Split("pairs", "pairs", "en", Path()))
