"""Standardised scores, pairwise tests and clusters."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.stats import mannwhitneyu

from simmt.pipeline.metrics.direct_assessment.judgement import Judgement, distinct
from simmt.pipeline.metrics.direct_assessment.quality_control import (
    SIGNIFICANCE,
    AssessorCheck,
    check_assessor,
)


@dataclass(frozen=True)
class SegmentScore:
    """The means of one system's judgements on one segment."""

    raw: float
    z: float


@dataclass(frozen=True)
class SystemScore:
    """The means of a system's `n` segments. Systems in one cluster are tied."""

    raw: float
    z: float
    n: int
    cluster: int


@dataclass(frozen=True)
class Ranking:
    systems: dict[str, SystemScore]  # best first; empty if every assessor is left out
    p: dict[str, dict[str, float]]  # p[a][b] is the p-value of "a is no better than b"
    segments: dict[str, dict[str, SegmentScore]]  # by system, and then by segment
    assessors: dict[str, AssessorCheck]
    unranked: list[str]  # the systems that only assessors who are left out have judged


def rank(judgements: Iterable[Judgement], uses_controls: bool = True) -> Ranking:
    by_assessor = defaultdict(list)
    for judgement in judgements:
        by_assessor[judgement.assessor].append(judgement)
    checks = {
        name: check_assessor(by_assessor[name], uses_controls) for name in sorted(by_assessor)
    }
    rated = {name: [j for j in own if j.rates_system] for name, own in by_assessor.items()}
    segments = _segment_scores(rated[name] for name in checks if not checks[name].left_out)

    z = {system: [each.z for each in own.values()] for system, own in segments.items()}
    order = sorted(z, key=lambda system: (-fmean(z[system]), system))
    p = {a: {b: _rank_sum_p(z[a], z[b]) for b in order if b != a} for a in order}
    systems = {
        name: SystemScore(
            fmean(each.raw for each in segments[name].values()), fmean(z[name]), len(z[name]), place
        )
        for name, place in zip(order, _clusters(order, p), strict=True)
    }
    unranked = {each.system for own in rated.values() for each in own} - systems.keys()
    return Ranking(systems, p, {name: segments[name] for name in order}, checks, sorted(unranked))


def _segment_scores(
    by_assessor: Iterable[Sequence[Judgement]],
) -> dict[str, dict[str, SegmentScore]]:
    given: dict[tuple[str, str], list[SegmentScore]] = defaultdict(list)
    for judgements in by_assessor:
        scores = [each.score for each in distinct(judgements)]
        mean, deviation = fmean(scores), stdev(scores)
        for each in judgements:
            standardised = (each.score - mean) / deviation
            given[each.system, each.segment].append(SegmentScore(each.score, standardised))
    means: dict[str, dict[str, SegmentScore]] = defaultdict(dict)
    for (system, segment), own in given.items():
        means[system][segment] = SegmentScore(fmean(s.raw for s in own), fmean(s.z for s in own))
    return means


def _rank_sum_p(first: Sequence[float], second: Sequence[float]) -> float:
    """WMT17's paper says signed-rank, but its samples are unpaired and its figures follow this."""
    if len({*first, *second}) == 1:
        return 1.0
    return float(mannwhitneyu(first, second, alternative="greater", method="asymptotic").pvalue)


def _clusters(order: Sequence[str], p: Mapping[str, Mapping[str, float]]) -> list[int]:
    """A new one starts wherever every system above beats every system below."""
    clusters, cluster = [], 0
    for place in range(len(order)):
        cluster += all(p[a][b] < SIGNIFICANCE for a in order[:place] for b in order[place:])
        clusters.append(cluster)
    return clusters
