"""Placeholders in training, on a language whose adjectives follow their nouns."""

import random
import tracemalloc
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from simmt.model import Translator
from simmt.model.placeholders import PLACEHOLDERS, has_placeholders
from simmt.model.vocabulary import BOS, EOS, UNK
from simmt.pipeline.corpus.vocabularies import learn_vocabulary
from simmt.pipeline.plan.data import VocabularyParams
from simmt.pipeline.training import copying as teaching
from simmt.pipeline.training.copying import Copying, link_words
from tests.plans import TINY, lay_out, plan_of, train
from tests.training import GoldRegions, copying

NOUNS, COLOURS = ("dog", "cat", "man", "boy", "girl"), ("red", "blue", "green", "pink")
PARTS = [*product(COLOURS, NOUNS, ("sees", "hugs", "feeds"), ("two", "2", "the"), NOUNS)]
SOURCES = [
    ["a", colour, noun, verb, count, other, "."] for colour, noun, verb, count, other in PARTS
]
SOURCES += [["a", noun, verb, "."] for noun in NOUNS for verb in ("runs", "sits")] * 10


def translated(words):
    words = [word.upper().replace("2", "TWO") for word in words]
    return [words[0], words[2], words[1], *words[3:]] if len(words) > 4 else words


TARGETS = [*map(translated, SOURCES)]
PARAMS = VocabularyParams(placeholders=True, subwords=45)
BOTH = learn_vocabulary(SOURCES, PARAMS), learn_vocabulary(TARGETS, PARAMS)
IDS = (
    [[*BOTH[0].encode(s), EOS] for s in SOURCES],
    [[BOS, *BOTH[1].encode(t), EOS] for t in TARGETS],
)


def test_only_the_setting_gives_a_vocabulary_placeholders():
    assert has_placeholders(BOTH[0]) and BOTH[0].encode(PLACEHOLDERS) == BOTH[1].encode(
        PLACEHOLDERS
    )
    assert not has_placeholders(learn_vocabulary(SOURCES, VocabularyParams()))


@pytest.mark.parametrize("cells", [10**6, 20_000])
def test_words_are_linked_across_their_order(monkeypatch, cells):
    monkeypatch.setattr(teaching, "MOST_CELLS", cells)
    pairs = link_words([[], *SOURCES], [["A"], *TARGETS])
    assert [pair.source for pair in pairs[1:]] == SOURCES and pairs[0].backward == [-1]
    assert pairs[2].forward[:6] == pairs[2].backward[:6] == [0, 2, 1, 3, 4, 5]


def test_a_corpus_of_many_parts_is_linked_in_little_more_memory_than_one(monkeypatch):
    monkeypatch.setattr(teaching, "MOST_CELLS", 50_001)
    sentence, peaks = [*map(str, range(100))], []
    for count in (5, 50):
        tracemalloc.start()
        link_words([sentence] * count, [sentence] * count)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_a_placeholder_replaces_a_phrase_and_its_translation():
    teacher, rng, replaced = Copying(*IDS, BOTH), random.Random(0), Counter()
    for row in range(len(SOURCES)):
        source, target, origins = teacher.pair(row, rng)
        if origins is None:
            assert (source, target) == (IDS[0][row], IDS[1][row])
            continue
        assert (source[-1], target[0], target[-1]) == (EOS, BOS, EOS)
        ours, theirs = BOTH[0].decode(source[:-1]), BOTH[1].decode(target[1:-1])
        in_capitals = [w if w in PLACEHOLDERS else translated([w])[0] for w in ours]
        assert sorted(in_capitals) == sorted(theirs)
        for word, place in zip(ours, origins, strict=True):
            assert word in (SOURCES[row][place], *PLACEHOLDERS)
            replaced[word.strip("<>12345"), SOURCES[row][place]] += 1
        replaced["no article"] += ours[0].startswith("<name")
    assert replaced["number", "two"] and replaced["number", "2"] and replaced["no article"]
    assert replaced["open", "a"] and replaced["close", "dog"] and replaced["name", "red"]
    assert not (replaced["name", "two"] or replaced["name", "sees"])


def test_a_masked_sentence_stays_as_it_is():
    sources = [[UNK, *ids] for ids in IDS[0]]
    teacher, rng = Copying(sources, IDS[1], BOTH), random.Random(0)
    assert [teacher.pair(row, rng)[0] for row in range(99)] == sources[:99]


def test_a_box_stays_with_its_word(monkeypatch):
    class LastNoun(GoldRegions):
        def supervision(self, row):
            return np.eye(7, dtype=np.float32)[[5, 5]]

    monkeypatch.setattr(teaching, "SHARE", 1)
    monkeypatch.setattr(teaching, "ENCLOSED", [0])
    data = replace(copying(regions=LastNoun())[1], vocabularies=BOTH, copying=Copying(*IDS, BOTH))
    batch = replace(data, sources=IDS[0], targets=IDS[1]).batch([*range(30)], random.Random(0))
    before_stop = (batch.source == EOS).long().argmax(dim=1) - 2
    assert len(before_stop.unique()) > 1
    assert batch.alignment[:, :, 0].argmax(dim=1).tolist() == before_stop.tolist()


def test_a_trained_model_keeps_the_counts_of_its_words_and_of_its_starts(tmp_path):
    blocks = TINY | {"pretrained": {"base": {}}, "image_systems": {"mmt": {"start": "base"}}}
    plan, words = plan_of(tmp_path, **blocks), [*PLACEHOLDERS, "a", "b"]
    lay_out(tmp_path, {"train.en": "a a b"}, words=words)
    train(plan, "pretrained base de")
    lay_out(tmp_path, {"train.en": "b b"}, words=words)
    model = Translator.load(train(plan, "models mmt de 1 f")).model
    assert model.source_counts == {"a": 2, "b": 2}
