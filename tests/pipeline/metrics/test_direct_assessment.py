"""All judgements here are scripted."""

from math import erfc, sqrt
from random import Random

import pytest

from simmt.pipeline.metrics.direct_assessment import ItemKind, Judgement, check_assessor, rank


def scored(assessor="scripted", kind=ItemKind.CANDIDATE, **systems):
    return [
        Judgement(assessor, system, str(segment), score, kind)
        for system, scores in systems.items()
        for segment, score in enumerate(scores)
    ]


def test_a_small_case_worked_out_by_hand():
    # The first has a mean of 50 and a deviation of 20, the second of 80 and 10.
    ranking = rank(scored("one", a=[70, 50], b=[30]) + scored("two", a=[90], b=[70, 80]))
    assert [*ranking.systems] == ["a", "b"]
    assert vars(ranking.systems["a"]) == {"raw": 65, "z": 0.5, "n": 2, "cluster": 1}
    assert vars(ranking.segments["b"]["0"]) == {"raw": 50, "z": -1}
    # U is 3.5 against a mean of 2, and one tie takes its variance from 5/3 to 1.5.
    assert ranking.p["a"]["b"] == pytest.approx(erfc((3.5 - 2 - 0.5) / sqrt(2 * 1.5)) / 2)


def test_a_line_is_drawn_only_where_all_above_beat_all_below():
    spread = lambda start: range(start, start + 20)  # noqa: E731
    ranking = rank(scored(a=spread(66), b=spread(63), c=spread(60), d=spread(20)))
    assert ranking.p["a"]["c"] < 0.05 < min(ranking.p["a"]["b"], ranking.p["b"]["c"])
    assert [each.cluster for each in ranking.systems.values()] == [1, 1, 1, 2]


def test_a_shared_candidate_counts_for_each_system_but_once_for_its_assessor():
    shared = [Judgement("scripted", system, "9", 70, item="x") for system in "abc"]
    ranking = rank(shared + scored(a=[50], b=[30]))
    assert ranking.segments["c"]["9"].z == 1 and ranking.assessors["scripted"].judgements == 3


def test_repeats_are_averaged_and_other_controls_change_no_score():
    plain = scored(a=[80, 60], b=[20, 40]) + scored(kind=ItemKind.REPEAT, a=[70])
    controls = scored(kind=ItemKind.REFERENCE, ref=[100, 90]) + scored(
        kind=ItemKind.DEGRADED, a=[0]
    )
    ranking = rank(plain + controls)
    assert ranking.systems == rank(plain).systems and ranking.segments["a"]["0"].raw == 75
    check = ranking.assessors["scripted"]
    assert (check.repeat_difference, check.reference_mean, check.pairs) == (10, 95, 1)


@pytest.mark.parametrize(
    ("theirs", "reason"),
    [
        (scored("odd", c=[99]), "one judgement"),
        (scored("odd", a=[7, 7], c=[7]), "constant score of 7"),
        (
            scored("odd", c=range(50, 60)) + scored("odd", ItemKind.DEGRADED, c=range(50, 60)),
            "p = 1",
        ),
    ],
)
def test_an_unusable_assessor_changes_nothing(theirs, reason):
    usable = scored(a=[80, 60], b=[20, 40])
    ranking = rank(usable + theirs)
    assert ranking.systems == rank(usable).systems and ranking.unranked == ["c"]
    assert reason in ranking.assessors["odd"].left_out


@pytest.mark.parametrize(
    ("degraded", "p", "is_left_out"),
    [
        ([1, 2, 3, 4, 5], 1 / 32, False),
        ([1, 2, 3, 4, 91], 2 / 32, True),
        ([99, 99, 99, 99], None, False),
    ],
)
def test_degraded_items_must_score_significantly_lower(degraded, p, is_left_out):
    judgements = scored(a=[50, 60, 70, 80, 90]) + scored(kind=ItemKind.DEGRADED, a=degraded)
    check = check_assessor(judgements)
    assert (check.p, bool(check.left_out)) == (p, is_left_out)
    assert not check_assessor(judgements, uses_controls=False).left_out


@pytest.mark.parametrize("pairs", [10, 60])
def test_about_one_in_twenty_random_scripts_passes(pairs):
    rng = Random(0)
    guesses = lambda kind: scored(kind=kind, a=rng.choices(range(101), k=pairs))  # noqa: E731
    checks = [
        check_assessor(guesses(ItemKind.CANDIDATE) + guesses(ItemKind.DEGRADED)) for _ in range(300)
    ]
    assert 5 <= sum(not check.left_out for check in checks) <= 25


def test_systems_with_equal_scores_are_tied():
    ranking = rank(scored(a=[10], b=[10], c=[0]))
    assert ranking.p["a"]["b"] == 1 and ranking.systems["a"] == ranking.systems["b"]
