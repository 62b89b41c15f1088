"""Whose judgements can be used."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from scipy.stats import wilcoxon

from simmt.pipeline.metrics.direct_assessment.judgement import Judgement, Kind, distinct

SIGNIFICANCE = 0.05
LEAST_PAIRS = 5  # with fewer, not even a faultless assessor reaches significance
MOST_EXACT_PAIRS = 50


@dataclass(frozen=True)
class AssessorCheck:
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
    references = [each.score for each in given if each.kind is Kind.REFERENCE]
    drops, changes = (_drops(judgements, kind) for kind in (Kind.DEGRADED, Kind.REPEAT))
    p = _signed_rank_p(drops) if len(drops) >= LEAST_PAIRS else None

    left_out = None
    if not scores:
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


def _drops(judgements: Sequence[Judgement], kind: Kind) -> list[float]:
    """For each control of this kind whose original was judged, how much lower it scored."""
    originals = defaultdict(list)
    for each in judgements:
        if each.kind is Kind.CANDIDATE:
            originals[each.system, each.segment].append(each.score)
    paired = (j for j in judgements if j.kind is kind and (j.system, j.segment) in originals)
    return [fmean(originals[j.system, j.segment]) - j.score for j in distinct(paired)]


def _signed_rank_p(drops: Sequence[float]) -> float:
    if not (unequal := [drop for drop in drops if drop]):
        return 1.0
    method = "exact" if len(unequal) <= MOST_EXACT_PAIRS else "asymptotic"
    return float(wilcoxon(unequal, alternative="greater", method=method).pvalue)
