"""The phrase-based system, on a made-up language that puts adjectives after nouns."""

import random
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from simmt.common.errors import InputError
from simmt.pipeline.metrics import open_metric
from simmt.pipeline.systems.phrase_based import thot as library
from simmt.pipeline.systems.phrase_based.thot import PhraseModel, Search, StoredSettings
from simmt.pipeline.systems.phrase_based.training import train, tune, write_language_model

needs_thot = pytest.mark.skipif(not library.has_thot(), reason="needs the library sil-thot")

NOUNS = {"dog": "chien", "cat": "chat", "boy": "garçon", "horse": "cheval"}
COLOURS = {"red": "rouge", "blue": "bleu", "black": "noir"}
VERBS = {"sees": "voit", "follows": "suit"}
PAIRS = [
    (f"a {colour} {noun} {verb} the {other} .", f"un {n} {c} {v} le {o} .")
    for (colour, c), (noun, n), (verb, v), (other, o) in product(
        COLOURS.items(), NOUNS.items(), VERBS.items(), NOUNS.items()
    )
]
random.Random(0).shuffle(PAIRS)
SOURCES, TARGETS = map(list, zip(*PAIRS[:12], strict=True))
ODD = ("||| NULL ({", "<s> }) 5%41")
BLEU = open_metric("bleu", "fr")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phrase-based") / "model"
    words = [*NOUNS.items(), *COLOURS.items(), *VERBS.items()]
    train(*zip(*PAIRS[12:], *words, ODD, ("", "vide"), strict=True), folder)
    return folder


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "moved")


@needs_thot
def test_it_translates_new_sentences_into_distinct_scored_candidates(folder):
    system = PhraseModel(folder)
    lists = system.nbest(SOURCES, 5)
    assert lists.texts() == lists.rerank(system.settings.weights) == TARGETS
    for own in lists.candidates:
        assert 1 < len({each.text for each in own}) == len(own) <= 5
        totals = [np.dot(each.features, system.settings.weights) for each in own]
        assert [each.total for each in own] == pytest.approx(sorted(totals, reverse=True))


@needs_thot
def test_features_do_not_depend_on_the_weights(folder):
    system = PhraseModel(folder)
    before = system.nbest(["dog"], 1).candidates[0][0]
    system.settings = replace(system.settings, weights=(0, 2, 0, 0, 0, 3, 0, 0))
    assert system.nbest(["dog"], 1).candidates[0][0].features == pytest.approx(before.features)


@needs_thot
def test_empty_unknown_reserved_and_long_input(folder):
    lines = ["", "Zebra%20ü", ODD[0], " ".join(["dog"] * 210)]
    empty, unknown, odd, long = PhraseModel(folder).nbest(lines, 1).texts()
    assert (empty, unknown, odd) == ("", "Zebra%20ü", ODD[1])
    assert long.split().count("chien") == 210


@needs_thot
def test_tuning_mends_bad_weights_and_stores_them(folder):
    replace(StoredSettings.load(folder), weights=(-5, 0.1, 0, 0, 0, 0.1, 0.1, 0)).save(folder)
    assert BLEU.score(PhraseModel(folder).nbest(SOURCES, 1).texts(), TARGETS) < 70
    tuned = tune(folder, SOURCES, [TARGETS], BLEU, size=20)
    system = PhraseModel(folder)
    assert system.settings.weights == tuned.weights
    assert BLEU.score(system.nbest(SOURCES, 20).texts(), TARGETS) == tuned.score > 95


@needs_thot
@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_the_language_model_is_a_distribution_that_knows_word_order(tmp_path, order):
    from thot.common import NGramLanguageModel

    write_language_model([["a", "b"]] * 30 + [["a"], ["b", "b", "a"]], tmp_path / "lm", order)
    model = NGramLanguageModel()
    assert model.load(str(tmp_path / "lm"))
    score = model.get_sentence_log_probability
    mass = sum(10 ** score(words) for n in range(9) for words in product("ab", repeat=n))
    assert 0.6 < mass <= 1  # the rest is for unknown words and longer sentences
    assert (score(["a", "b"]) > score(["b", "a"]) + 1) == (order > 1)


@needs_thot
@pytest.mark.parametrize("name", ["phrases.ttable", "language_model", "language_model.weights"])
def test_a_lost_file_is_reported(folder, name):
    (folder / name).unlink()
    with pytest.raises(InputError, match="not a whole phrase-based model"):
        PhraseModel(folder)


@needs_thot
def test_bad_input(folder, tmp_path):
    with pytest.raises(InputError, match="2 source sentences but 1 target"):
        train(["a", "b"], ["c"], tmp_path / "new")
    with pytest.raises(InputError, match="No sentence pair has 1 to 100 words"):
        train(["a"], [""], tmp_path / "new")
    with pytest.raises(InputError, match="Set stack_size"):
        Search(stack_size=0)
    (folder / "config.json").write_text('{"version": 2}')
    with pytest.raises(InputError, match="does not describe a phrase-based model of version 1"):
        PhraseModel(folder)
    assert not (tmp_path / "new").exists()


def test_a_missing_library_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(library, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="sil-thot is missing"):
        train(["a"], ["b"], tmp_path / "model")


def test_importing_it_loads_neither_torch_nor_thot():
    code = "import sys, simmt.pipeline.systems.phrase_based; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded and not {"torch", "thot"} & set(loaded)
