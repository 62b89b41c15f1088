"""How far a campaign has come, for its organiser."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from simmt.pipeline.assessment.campaign import Assessor, Campaign
from simmt.pipeline.metrics.direct_assessment.quality_control import AssessorCheck
from simmt.pipeline.metrics.direct_assessment.ranking import Ranking, rank

EARLY_ITEMS = 5  # a few equal scores in a row say nothing of an assessor


@dataclass(frozen=True)
class AssessorProgress:
    assessor: Assessor
    median_seconds: float | None
    check: AssessorCheck | None

    @property
    def has_just_begun(self) -> bool:
        return self.assessor.judged < min(EARLY_ITEMS, self.assessor.total)

    @property
    def verdict(self) -> str:
        """What quality control makes of the judgements so far."""
        if not self.check:
            return "Not started" if self.assessor.total else "Replaced"
        if self.has_just_begun:
            return "Too early to check"
        if self.check.left_out:
            is_done = self.assessor.judged == self.assessor.total
            return f"Left out{'' if is_done else ' so far'}: {self.check.left_out}"
        if self.check.p is None:
            return "Too few controls to check"
        return f"Passes (p = {self.check.p:.2g}, {self.check.pairs:,} pairs)"


@dataclass(frozen=True)
class Progress:
    assessors: list[AssessorProgress]
    coverage: dict[str, tuple[int, int]]  # for each system, its judged segments and all of them
    ranking: Ranking

    @property
    def judged(self) -> int:
        return sum(each.assessor.judged for each in self.assessors)

    @property
    def total(self) -> int:
        return sum(each.assessor.total for each in self.assessors)


def progress_of(campaign: Campaign) -> Progress:
    records = campaign.records()
    ranking = rank(record.judgement for record in records)
    seconds: dict[str, dict[str | None, float]] = defaultdict(dict)
    for record in records:
        seconds[record.judgement.assessor][record.judgement.item] = record.seconds
    medians = {name: median(own.values()) for name, own in seconds.items()}
    assessors = [
        AssessorProgress(each, medians.get(each.name), ranking.assessors.get(each.name))
        for each in campaign.assessors()
    ]
    return Progress(assessors, campaign.coverage(), ranking)
