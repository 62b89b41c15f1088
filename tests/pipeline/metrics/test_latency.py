import json

import pytest

from simmt.common.errors import InputError
from simmt.pipeline.metrics import Family, names_of
from simmt.pipeline.metrics.latency import corpus_latency, latency_statistics
from tests.shared import SHARED, needs_shared


@needs_shared
def test_equals_simuleval():
    cases = json.loads((SHARED / "reference" / "metrics" / "latency.json").read_text())["cases"]
    assert len(cases) == 5
    for case in cases:
        for mode, length in [
            ("default_reference_length", case["reference_length"]),
            ("no_use_ref_len", case["hypothesis_length"]),
        ]:
            expected = {name.lower(): value for name, value in case[mode].items()}
            scores = corpus_latency([case["delays"]], [case["source_length"]], [length])
            assert scores == pytest.approx(expected), case["name"]


@pytest.mark.parametrize("k", [1, 3, 6])
def test_wait_k_lags_by_k(k):
    scores = corpus_latency([[min(k + i, 6) for i in range(6)]], [6], [6])
    assert [scores["al"], scores["laal"], scores["dal"]] == pytest.approx([k, k, k])


def test_a_hypothesis_longer_than_its_reference():
    # X / R = 2 and X / Y = 1. Lags: AL 1, 1, 0; LAAL 1, 2, 2; DAL 1, 2, 2, 2.
    scores = corpus_latency([[1, 3, 4, 4]], [4], [2])
    assert tuple(scores) == names_of(Family.LATENCY)
    assert scores == pytest.approx({"al": 2 / 3, "laal": 5 / 3, "ap": 1.5, "dal": 1.75})


def test_the_corpus_score_is_a_plain_mean_over_sentences_with_words():
    scores = corpus_latency([[1, 2], [4], [], [0], [1]], [2, 4, 3, 0, 3], [2, 1, 3, 3, 0])
    assert scores == pytest.approx({"al": 2.5, "laal": 2.5, "ap": 0.875, "dal": 2.5})


def test_nothing_to_measure():
    assert corpus_latency([[]], [3], [3]) == corpus_latency([], [], []) == {}


def test_unequal_counts():
    with pytest.raises(InputError, match="delays for 1 sentences, but 2 sources"):
        corpus_latency([[1]], [1, 1], [1])


# ATD is SimulEval 1.1.4's for text, and YAAL is OmniSTEval 0.1.10's.
@pytest.mark.parametrize(
    ("delays", "source", "reference", "atd", "yaal"),
    [
        ([3, 4, 5, 6, 6, 6], 6, 6, 3.0, 3.0),
        ([1, 1, 1, 1, 2, 2, 5, 7, 7], 7, 6, 3.3333333333333335, -0.4761904761904759),
        ([1, 4, 4, 8], 9, 7, 3.0, 2.321428571428571),
        ([5, 5, 5, 5, 5, 5, 5], 5, 4, 5.428571428571429, None),
        ([2, 2, 2, 3, 3, 3, 3, 9, 9, 9], 9, 12, 4.3, 0.32142857142857145),
    ],
)
def test_atd_and_yaal_equal_their_references(delays, source, reference, atd, yaal):
    found = latency_statistics([delays, []], [source, 3], [reference, 3])
    assert found["atd"].sum(axis=0) == pytest.approx([atd, 1])
    assert found["yaal"].sum(axis=0) == pytest.approx([0, 0] if yaal is None else [yaal, 1])
