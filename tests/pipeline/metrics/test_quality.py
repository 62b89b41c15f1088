import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF, TER, lib_ter

from simmt.common.errors import InputError
from simmt.pipeline.metrics import Family, names_of, open_metric
from simmt.pipeline.metrics.metric import rejoin_hyphens
from simmt.pipeline.metrics.sacrebleu_metrics import count_edits
from tests.shared import SHARED, needs_shared

REFERENCE = SHARED / "reference" / "metrics"
SACREBLEU = {"bleu": BLEU(tokenize="none"), "ter": TER(), "chrf": CHRF()}
HYPOTHESES = ["ein hund läuft im park .", "", "zwei kinder spielen ball", "ein mann"]
REFERENCES = ["ein hund läuft im schnee .", "eine frau", "zwei kinder spielen ball .", ""]

lines = st.lists(st.sampled_from(["a", "b", "hund", "Hund", "."]), max_size=7).map(" ".join)


@needs_shared
@pytest.mark.parametrize("name", SACREBLEU)
def test_reference_scores(name):
    expected = json.loads((REFERENCE / "expected.json").read_text())
    metric = open_metric(name, "de")
    assert len(expected["systems"]) == 7
    for system, scores in expected["systems"].items():
        hypotheses = (REFERENCE / system).read_text("utf-8").splitlines()
        references = (REFERENCE / scores["reference"]).read_text("utf-8").splitlines()
        assert metric.score(hypotheses, references) == pytest.approx(scores[name], abs=1e-9), system


@pytest.mark.parametrize("name", SACREBLEU)
@given(pairs=st.lists(st.tuples(lines, lines), min_size=1, max_size=4))
@example(pairs=[("", "")])
@example(pairs=[("a b", "")])
@example(pairs=[("", "a b")])
@example(pairs=[("a b", "a b")])  # no 3-grams
@example(pairs=[("a b a b", ". . . .")])  # no match
@example(pairs=[("a b . hund", "hund . b a a")])  # three smoothed orders, and too short
def test_equals_sacrebleu_on_small_corpora(name, pairs):
    hypotheses, references = zip(*pairs, strict=True)
    expected = SACREBLEU[name].corpus_score(hypotheses, [references]).score
    assert open_metric(name, "de").score(hypotheses, references) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("bleu", "nrefs:1|case:mixed|eff:no|tok:none|smooth:exp|version:2."),
        ("ter", "nrefs:1|case:lc|tok:tercom|norm:no|punct:yes|asian:no|version:2."),
        ("chrf", "nrefs:1|case:mixed|eff:yes|nc:6|nw:0|space:no|version:2."),
    ],
)
def test_signature_is_there_before_any_score(name, start):
    assert open_metric(name, "de").signature.startswith(start)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", names_of(Family.QUALITY))
def test_totals_of_any_shape_score_as_their_sentences_do(name):
    metric = open_metric(name, "de")
    statistics = metric.statistics(HYPOTHESES, REFERENCES)
    draws = np.array([[[0, 0, 2], [1, 1, 1]], [[3, 3, 3], [0, 1, 3]]])
    scores = metric.from_totals(statistics[draws].sum(axis=2))
    assert scores.shape == (2, 2)
    for draw, score in zip(draws.reshape(4, 3), scores.ravel(), strict=True):
        expected = metric.score([HYPOTHESES[i] for i in draw], [REFERENCES[i] for i in draw])
        assert score == pytest.approx(expected)


@pytest.mark.parametrize("name", names_of(Family.QUALITY))
def test_the_reference_is_the_best_translation(name):
    metric = open_metric(name, "de")
    perfect = metric.score(REFERENCES, REFERENCES)
    assert metric.name == name
    assert perfect == pytest.approx(100 if metric.higher_is_better else 0)
    assert (perfect > metric.score(HYPOTHESES, REFERENCES)) == metric.higher_is_better


@pytest.mark.parametrize(
    ("line", "joined"),
    [
        ("ein t @-@ shirt", "ein t-shirt"),
        ("a @-@ b @-@ c - d", "a-b-c - d"),
        ("@-@ a @-@ @-@ b @-@", "-a--b-"),
        ("@ @", "@ @"),
    ],
)
def test_rejoin_hyphens(line, joined):
    assert rejoin_hyphens(line) == joined


@pytest.mark.parametrize("name", names_of(Family.QUALITY))
def test_hyphens_are_rejoined_on_both_sides(name):
    metric = open_metric(name, "de")
    split = metric.statistics(["ein t @-@ shirt"], ["das t @-@ shirt"])
    np.testing.assert_array_equal(split, metric.statistics(["ein t-shirt"], ["das t-shirt"]))


def test_a_pair_is_counted_once(monkeypatch):
    metric, counted = open_metric("ter", "de"), []
    count = metric._count
    monkeypatch.setattr(metric, "_count", lambda *pair: counted.append(pair) or count(*pair))
    metric.statistics(["a", "a"], ["a", "a"])[:] = 7
    assert metric.statistics(["a", "a"], ["a", "b"]).tolist() == [[0, 1], [1, 1]]
    assert counted == [("a", "a"), ("a", "b")]


def test_tokenised_text_draws_no_warning(caplog):
    text = [f"satz {number} ." for number in range(150)]
    open_metric("bleu", "de").score(text, text)
    assert not caplog.records


def test_bad_input():
    metric = open_metric("bleu", "de")
    with pytest.raises(InputError, match="Choose from bleu, meteor, ter, chrf"):
        open_metric("rouge", "de")
    with pytest.raises(InputError, match="2 translations but 1 references"):
        metric.statistics(["a", "b"], ["a"])
    assert metric.statistics([], []).shape == (0, 10)
    with pytest.raises(InputError, match="no sentences"):
        metric.score([], [])


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        ("METRIC_NAMES, meteor_supports", {"numpy", "sacrebleu", "sacremoses", "nltk", "torch"}),
        ("latency, means, meteor, sacrebleu_metrics, significance", {"nltk", "torch"}),
    ],
)
def test_importing_the_metrics_is_light(modules, absent):
    code = f"import sys; from simmt.pipeline.metrics import {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "simmt" in loaded and not absent & set(loaded)


@pytest.mark.parametrize("name", SACREBLEU)
@given(
    rows=st.lists(st.tuples(lines, lines.filter(bool), lines.filter(bool)), min_size=1, max_size=4)
)
def test_several_references_equal_sacrebleus(name, rows):
    hypotheses, *references = map(list, zip(*rows, strict=True))
    metric, expected = open_metric(name, "de"), SACREBLEU[name].corpus_score(hypotheses, references)
    assert metric.score(hypotheses, *references) == pytest.approx(expected.score)
    assert metric.signature_with(["a"], ["b"]).startswith("nrefs:2|")


SLOW_FOR_SACREBLEU = [(90, 52, 30), (55, 140, 40), (2, 130, 5)]


@pytest.mark.parametrize(
    ("words", "reference_words", "kinds"),
    [
        *((60, 60, 4), (70, 1, 3), (60, 0, 3), (9, 8, 3)),
        *(pytest.param(*sizes, marks=pytest.mark.long) for sizes in SLOW_FOR_SACREBLEU),
    ],
)
def test_ter_of_long_lines_equals_sacrebleus(words, reference_words, kinds):
    rng = np.random.default_rng(words)
    hypothesis, reference = (
        [*map(str, rng.integers(kinds, size=n))] for n in (words, reference_words)
    )
    # A moved block lies at the edge of sacrebleu's beam.
    for made in filter(None, (hypothesis, reference[26:] + reference[:26])):
        assert count_edits(made, reference) == lib_ter.translation_edit_rate(made, reference)[0]
    sides = [" ".join(hypothesis)], [" ".join(reference)], [" ".join(hypothesis[5:])]
    expected = TER().corpus_score(sides[0], [side for side in sides[1:] if any(side)]).score
    assert open_metric("ter", "de").score(*sides) == pytest.approx(expected)


def test_ter_of_short_lines_equals_sacrebleus():
    rng = np.random.default_rng(0)
    for sizes in [*rng.integers(10, size=(150, 2)), (30, 34), (3, 25), (25, 3), (2, 40)]:
        made, wanted = ([*map(str, rng.integers(4 + max(sizes), size=n))] for n in sizes)
        assert count_edits(made, wanted) == lib_ter.translation_edit_rate(made, wanted)[0]


def test_ter_fills_one_whole_table_for_each_shift_that_it_makes(monkeypatch):
    tables, fill = [], lib_ter.BeamEditDistance.__call__
    monkeypatch.setattr(
        lib_ter.BeamEditDistance, "__call__", lambda *a: tables.append(1) or fill(*a)
    )
    words = [*map(str, range(990))]
    moved = words[:500] + words[505:520] + words[500:505] + words[520:]
    counted = open_metric("ter", "de").statistics([" ".join(moved)], [" ".join(words)])
    assert (counted.tolist(), len(tables)) == ([[1, 990]], 2)
