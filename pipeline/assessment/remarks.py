"""What the reader of a ranking should be told."""

from simmt.common.errors import name_some
from simmt.pipeline.metrics.direct_assessment.quality_control import LEAST_PAIRS
from simmt.pipeline.metrics.direct_assessment.ranking import Ranking

RECOMMENDED_SEGMENTS = 500
ENOUGH_SEGMENTS = 450  # the recommendation is a rough one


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
