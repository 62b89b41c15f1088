from pathlib import Path

import pytest

from simmt.common.errors import InputError
from simmt.pipeline.common import paths
from simmt.pipeline.common.textfiles import write_lines
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.evaluation.outputs import Condition, Output
from simmt.pipeline.evaluation.outside import outside_outputs
from simmt.pipeline.evaluation.quality import open_metric
from simmt.pipeline.evaluation.scoreboard import Reference, Scoreboard

RIGHT = [f"ein hund {number} läuft" for number in range(20)]


def wrong_in(count):
    """One word in four is wrong in the first `count` sentences."""
    return [line.replace("ein", "der") for line in RIGHT[:count]] + RIGHT[count:]


@pytest.fixture(scope="module")
def board():
    reference = Reference(RIGHT, [4] * 20, [True] * 4 + [False] * 16)
    board = Scoreboard([open_metric("ter", "de")], {"test": reference, "val": reference})
    outputs = [
        *(("nmt", "none", "none", 1, 20), ("nmt", "none", "none", 2, 12)),
        *(("mmt", "f", "detected", 1, 0), ("mmt", "f", "shuffled", 1, 0)),
    ]
    for split in ("test", "val"):
        for system, features, regions, seed, errors in outputs:
            condition = Condition(system, features, "de", split, "wait-1", regions)
            board.add(Output(condition, seed, wrong_in(errors), [[1, 2, 3, 4]] * 20))
    return board


def test_scores_and_their_means(board):
    scores = board.scores().query("system == 'nmt' and split == 'test' and seed == 2")
    values = dict(zip(scores["metric"], scores["value"], strict=True))
    assert (values["ter"], values["prefix1"], values["al"]) == pytest.approx((15, 40, 1))
    (mean,) = (
        board.means().query("system == 'nmt' and split == 'test' and metric == 'ter'").itertuples()
    )
    assert (mean.seeds, mean.mean, mean.deviation) == pytest.approx((2, 20, 50**0.5))
    assert 15 < mean.low < 20 < mean.high < 25


def test_the_first_word_has_an_interval_and_a_test(board):
    (mean,) = (
        board.means()
        .query("system == 'nmt' and split == 'test' and metric == 'prefix1'")
        .itertuples()
    )
    assert 0 < mean.low < mean.mean == 20 < mean.high < 40
    baseline, _ = board.tests("nmt").query("metric == 'prefix1'").itertuples()
    assert baseline.difference == 80 and baseline.p < 0.001


def test_subsets_by_unknown_words(board):
    subsets = board.subsets().query("system == 'nmt' and split == 'test' and seed == 2")
    assert subsets[["subset", "sentences", "value"]].values.tolist() == [
        ["with-unknown", 4, 25],
        ["without-unknown", 16, 12.5],
    ]


def test_tests_against_the_baseline_and_shuffled_images(board):
    baseline, shuffled = board.tests("nmt").query("metric == 'ter'").itertuples()
    assert (baseline.split, baseline.against, baseline.difference) == ("test", "baseline", -20)
    assert baseline.p < 0.001
    assert (shuffled.system, shuffled.against, shuffled.p) == ("mmt", "shuffled", 1)


@pytest.fixture
def outside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(paths.text("de", "test"), RIGHT)
    Selection([1, 3], [None, None]).save(paths.sentences("test"))

    def read(name, lines):
        write_lines(Path("data/translations/de", name), lines)
        return list(outside_outputs("de", ["test"], {"nmt"}))

    return read


def test_outside_translations_are_cut_to_the_sentences_in_use(outside):
    condition = Condition("Rival 2", "none", "de", "test", "wait-3", "none")
    expected = Output(condition, 2, ["der hund 1 läuft", "ein hund 3 läuft"], None)
    assert outside("Rival 2/test.wait-3.2.txt", wrong_in(2)) == [expected]


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("rival/test.txt", RIGHT, "Cannot tell"),
        ("rival/other.full.txt", RIGHT, "Cannot tell"),
        ("nmt/test.full.txt", RIGHT, "another name"),
        ("rival/test.full.txt", RIGHT[1:], "19 lines"),
        ("rival/test.full.txt", ["Ein Hund."] * 20, "simmt tokenize"),
    ],
)
def test_outside_translations_that_would_mislead(outside, name, lines, message):
    with pytest.raises(InputError, match=message):
        outside(name, lines)
