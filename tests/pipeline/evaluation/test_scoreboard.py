from dataclasses import replace

import pytest
import sacrebleu

from simmt.pipeline.evaluation.scoreboard import Reference, Scoreboard
from simmt.pipeline.metrics import open_metric
from simmt.pipeline.systems.outputs import Condition, Output

RIGHT = [f"ein hund {number} läuft" for number in range(20)]


def wrong_in(count):
    """One word in four is wrong in the first `count` sentences."""
    return [line.replace("ein", "der") for line in RIGHT[:count]] + RIGHT[count:]


@pytest.fixture(scope="module")
def board():
    reference = Reference([RIGHT], [4] * 20, [True] * 4 + [False] * 16)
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


def test_proper_text_is_scored_against_the_raw_reference():
    raw = [f"Ein Hund, Nummer {number}, läuft." for number in range(20)]
    detokenised = [line.replace("Hund", "hund") for line in raw[:5]] + raw[5:]
    reference = Reference([RIGHT], [4] * 20, [False] * 20, raw)
    board = Scoreboard(
        [], {"test": reference}, [open_metric(name, "de") for name in ("bleu_cased", "chrf_cased")]
    )
    output = Output(Condition("nmt", "none", "de", "test", "full", "none"), 1, RIGHT, None)
    board.add(output)
    assert not board.signatures() and "bleu_cased" not in set(board.scores()["metric"])
    board.add(replace(output, detokenised=detokenised))
    scores = board.scores().set_index("metric").value
    assert scores["bleu_cased"] == pytest.approx(sacrebleu.corpus_bleu(detokenised, [raw]).score)
    assert scores["chrf_cased"] == pytest.approx(sacrebleu.corpus_chrf(detokenised, [raw]).score)
    assert "case:mixed|eff:no|tok:13a" in board.signatures()["bleu_cased"]


def scored(lines, *texts, **fields):
    reference = Reference([*texts], [4] * len(lines), [False] * len(lines))
    board = Scoreboard([open_metric(name, "de") for name in ("bleu", "ter")], {"test": reference})
    delays = [[2] * len(line.split()) for line in lines]
    board.add(
        Output(Condition("a", "none", "de", "test", "full", "none"), 1, lines, delays, **fields)
    )
    return board.scores().set_index("metric").value.to_dict()


def test_blanks_among_the_references_change_no_score():
    lines, blanks = ["", "ein hund", *wrong_in(9)[2:]], [""] * 10
    assert scored(lines, RIGHT[:10] + blanks, blanks + RIGHT[10:]) == scored(lines, RIGHT)


def test_a_person_is_not_scored_on_a_sentence_that_nobody_else_wrote():
    lines = wrong_in(5)
    found = scored(lines, lines, RIGHT[:10] + [""] * 10, is_first_reference=True)
    assert found == scored(lines[:10], RIGHT[:10])


def test_each_split_has_the_signature_of_its_own_references():
    texts = {"test": [RIGHT], "described": [RIGHT] * 3, "padded": [RIGHT, ["", *RIGHT[1:]]]}
    references = {name: Reference(each, [4] * 20, [False] * 20) for name, each in texts.items()}
    board = Scoreboard([open_metric("bleu", "de")], references)
    for split in texts:
        board.add(Output(Condition("a", "none", "de", split, "full", "none"), 1, RIGHT, None))
    counts = [board.signatures(split)["bleu"].split("|")[0] for split in (*texts, None)]
    assert counts == ["nrefs:1", "nrefs:3", "nrefs:var", "nrefs:1"]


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
