"""Direct assessment as WMT does it: from people's scores to a ranking of systems."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import fmean, stdev

from simmt.common.errors import name_some
from simmt.pipeline.metrics.significance import SIGNIFICANCE

LOWEST_SCORE, HIGHEST_SCORE = 0, 100
LEAST_PAIRS = 5  # with fewer, not even a faultless assessor reaches significance
MOST_EXACT_PAIRS = 50
RECOMMENDED_SEGMENTS = 500
ENOUGH_SEGMENTS = 450  # the recommendation is a rough one
BY_ORGANISER = "the organiser has decided so"
UNCHECKED = f"fewer than {LEAST_PAIRS} degraded items were judged with their originals"


class ItemKind(StrEnum):
    CANDIDATE = "candidate"  # a system's translation
    REPEAT = "repeat"  # a candidate that is shown a second time
    REFERENCE = "reference"  # the corpus's own translation
    DEGRADED = "degraded"  # a candidate in which a span was replaced


@dataclass(frozen=True)
class Judgement:
    """One score that one person gave to one translation."""

    assessor: str
    system: str
    segment: str
    score: float
    kind: ItemKind = ItemKind.CANDIDATE
    item: str | None = None  # shared by the systems whose identical candidates were judged once
    campaign: str = ""  # the id, if it is one of ours
    is_left_out: bool = False  # the organiser has left out its assessor

    @property
    def rates_system(self) -> bool:
        """References and degraded items only check the assessor."""
        return self.kind in (ItemKind.CANDIDATE, ItemKind.REPEAT)


def distinct(judgements: Iterable[Judgement]) -> list[Judgement]:
    """One for each time that a score was given, however many systems it counts for."""
    firsts: dict[Hashable, Judgement] = {}
    for number, judgement in enumerate(judgements):
        firsts.setdefault(judgement.item or number, judgement)
    return list(firsts.values())


@dataclass(frozen=True)
class AssessorCheck:
    """Whether one person's judgements can be used."""

    judgements: int  # of systems' translations
    pairs: int  # of a degraded item and its original
    p: float | None  # that the degraded ones score no lower; None with too few pairs
    repeat_difference: float | None  # the mean distance between a repeat's two scores
    reference_mean: float | None
    left_out: str | None  # the reason, as a clause


def check_assessor(judgements: Sequence[Judgement], uses_controls: bool = True) -> AssessorCheck:
    """From all that one assessor judged."""
    given = distinct(judgements)
    scores = [each.score for each in given if each.rates_system]
    references = [each.score for each in given if each.kind is ItemKind.REFERENCE]
    drops, changes = (_drops(judgements, kind) for kind in (ItemKind.DEGRADED, ItemKind.REPEAT))
    p = _signed_rank_p(drops) if len(drops) >= LEAST_PAIRS else None

    left_out = None
    if any(each.is_left_out for each in judgements):
        left_out = BY_ORGANISER
    elif not scores:
        left_out = "only control items were judged"
    elif len(scores) == 1:
        left_out = "one judgement cannot be standardised"
    elif len(set(scores)) == 1:
        left_out = f"a constant score of {scores[0]:g} cannot be standardised"
    elif uses_controls and p is not None and p >= SIGNIFICANCE:
        left_out = (
            "degraded items did not score significantly lower than their originals "
            f"(p = {p:.2g}, {len(drops):,} pairs)"
        )
    return AssessorCheck(
        judgements=len(scores),
        pairs=len(drops),
        p=p,
        repeat_difference=fmean(map(abs, changes)) if changes else None,
        reference_mean=fmean(references) if references else None,
        left_out=left_out,
    )


def _drops(judgements: Sequence[Judgement], kind: ItemKind) -> list[float]:
    """For each control of this kind whose original was judged, how much lower it scored."""
    originals = defaultdict(list)
    for each in judgements:
        if each.kind is ItemKind.CANDIDATE:
            originals[each.system, each.segment].append(each.score)
    paired = (j for j in judgements if j.kind is kind and (j.system, j.segment) in originals)
    return [fmean(originals[j.system, j.segment]) - j.score for j in distinct(paired)]


def _signed_rank_p(drops: Sequence[float]) -> float:
    from scipy.stats import wilcoxon  # slow to load, and few reports have judgements

    if not (unequal := [drop for drop in drops if drop]):
        return 1.0
    method = "exact" if len(unequal) <= MOST_EXACT_PAIRS else "asymptotic"
    return float(wilcoxon(unequal, alternative="greater", method=method).pvalue)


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
    # Where a campaign checks one assessor, nobody escapes that by stopping early.
    checking = {
        j.campaign for name in checks if checks[name].p is not None for j in by_assessor[name]
    }
    for name, check in checks.items():
        is_due = any(j.campaign and j.campaign in checking for j in by_assessor[name])
        if uses_controls and is_due and check.p is None and not check.left_out:
            checks[name] = replace(check, left_out=UNCHECKED)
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


def remarks_on(ranking: Ranking) -> list[str]:
    """Whole sentences about who is left out or unchecked, and about too few judgements."""
    checks = ranking.assessors
    remarks = [f"{name} is left out: {c.left_out}." for name, c in checks.items() if c.left_out]
    unchecked = [name for name, check in checks.items() if check.p is None and not check.left_out]
    if not any(check.pairs for check in checks.values()):
        remarks.append("No degraded item has a judged original, so no assessor was checked.")
    elif unchecked:
        remarks.append(
            f"These assessors are kept unchecked, since they judged fewer than {LEAST_PAIRS} "
            f"degraded items with their originals: {', '.join(unchecked)}."
        )
    if ranking.unranked:
        remarks.append(
            "These systems are not ranked, since all their assessors are left out: "
            f"{', '.join(ranking.unranked)}."
        )
    if thin := [name for name, each in ranking.systems.items() if each.n < ENOUGH_SEGMENTS]:
        whom = "every system" if len(thin) == len(ranking.systems) else name_some(thin)
        remarks.append(
            f"About {RECOMMENDED_SEGMENTS} judged segments a system are recommended. There are "
            f"fewer for {whom}, so take the ranking as preliminary."
        )
    return remarks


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
    from scipy.stats import mannwhitneyu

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
