"""test2018, and a folder that is laid out as CoMMuTE is."""

from pathlib import Path

import pytest

from simmt.common.textfiles import write_lines
from simmt.pipeline.stages import sentences, text, train, vocabulary
from simmt.pipeline.systems import read_plan
from simmt.pipeline.systems.decoder import split_inputs
from simmt.pipeline.systems.network.decoder import incorrect_translations
from tests.own_corpus import paint, simmt, write_corpus
from tests.plans import decoder_of, machine_of, run_main

PAIR = {
    "src.en": ["A dog runs here."] * 2 + ["The cat waits."] * 2,
    "correct.de": ["Ein Hund läuft hier.", "Ein Mann ruht.", "Die Katze wartet.", "Die Katze."],
    # The last pair is no exact swap.
    "incorrect.de": ["Ein Mann ruht.", "Ein Hund läuft hier.", "Die Katze.", "Die Katze."],
    "img.order": ["a1.jpeg", "a2.jpeg", "b1.png", "b2.jpeg"],
}


@pytest.mark.parametrize("is_there", [True, False])
def test_init_scores_test2018_where_the_corpus_has_it(tmp_path, is_there):
    corpus = write_corpus(tmp_path / "corpus", ["en", "de"])
    if is_there:
        write_lines(corpus / "test_2018_flickr.en", ["A dog."])
    simmt("init", tmp_path / "w", "--preset", "fast", "--text-only", "--multi30k", corpus)
    assert ("test2018" in read_plan(tmp_path / "w").splits) == is_there


@pytest.fixture
def commute(tmp_path, monkeypatch):
    corpus = write_corpus(tmp_path / "corpus", ["en", "de", "tr"])
    settings = ("corpus.splits={train: train, val: val}", "train={steps: 2, stop_on: bleu}")
    simmt(
        *("init", tmp_path / "w", "--preset", "fast-text", "--langs", "de,tr"),
        *("--multi30k", corpus, *(f"--set={each}" for each in (*settings, "model.width=8"))),
    )
    for name, lines in PAIR.items():
        write_lines(tmp_path / "CoMMuTE/en-de" / name, lines)
    for name in PAIR["img.order"]:
        paint(tmp_path / "CoMMuTE/images" / name)
    monkeypatch.chdir(tmp_path / "w")
    return tmp_path / "CoMMuTE"


def test_commute_is_scored_against_its_own_incorrect_translations(commute, tmp_path):
    before = sorted((tmp_path / "corpus").iterdir())
    for _ in range(2):
        assert "commute-de" in simmt("link", "--commute", commute).out
    assert sorted((tmp_path / "corpus").iterdir()) == before
    check = simmt("check")
    assert not check.failure and "DVC" not in check.err
    for stage in (text, sentences, vocabulary):
        run_main(stage)
    run_main(train, "models", "nmt", "de", "1")
    plan = read_plan(Path())
    split = plan.splits["commute-de"]
    assert plan.params.probes.contrastive == ["commute-de"] and "b1" in split.selection.read_text()
    assert split not in plan.scored_splits("tr")
    wrong = incorrect_translations(split, "de")
    assert wrong[2:] == [["die", "katze", "."]] * 2

    (given,) = split_inputs(split, None, aligned=False)
    found = decoder_of(plan, 0, machine_of()).contrast(given, "full")
    # Text alone gets one of a swapped pair right, and the last line is a tie.
    assert found["contrastive"][0, 0] == found["contrastive_strict"][0, 0] == 50
    assert found["contrastive"][2, 0] - found["contrastive_strict"][2, 0] == 25


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("en-de/incorrect.de", ["Eins."], "incorrect.de has 1 lines"),
        ("en-de/incorrect.de", None, "Cannot read"),
        ("en-de/img.order", None, "has no en-de or en-tr"),
        ("images/b1.png", None, "b1. Download them"),
    ],
)
def test_a_bad_copy_of_commute_changes_nothing(commute, name, lines, message):
    write_lines(commute / name, lines) if lines else (commute / name).unlink()
    before = Path("params.yaml").read_text()
    assert message in simmt("link", "--commute", commute).failure
    assert Path("params.yaml").read_text() == before and Path("data/multi30k").is_symlink()
