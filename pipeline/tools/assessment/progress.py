"""How far a campaign has come, and what quality control makes of each assessor so far."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from simmt.common.errors import name_some
from simmt.pipeline.metrics.direct_assessment import UNCHECKED, AssessorCheck, Ranking, rank
from simmt.pipeline.tools.assessment.campaign import Assessor, Campaign

EARLY_ITEMS = 5  # a few equal scores in a row say nothing of an assessor


@dataclass(frozen=True)
class AssessorProgress:
    assessor: Assessor
    median_seconds: float | None
    check: AssessorCheck | None
    successors: list[str]

    @property
    def is_working(self) -> bool:
        return self.assessor.judged < self.assessor.total

    @property
    def is_too_early(self) -> bool:
        """To say that the assessor fails."""
        is_unchecked = bool(self.check and self.check.left_out == UNCHECKED)
        return self.is_working and (self.assessor.judged < EARLY_ITEMS or is_unchecked)

    @property
    def is_left_out(self) -> bool:
        fails = self.check and self.check.left_out and not self.is_too_early
        return bool(self.assessor.is_left_out or fails)

    @property
    def verdict(self) -> str:
        """What quality control makes of the judgements so far."""
        if self.assessor.is_left_out:
            verdict = "Left out by the organiser"
        elif not self.check:
            verdict = "Not started"
        elif self.is_too_early:
            verdict = "Too early to check"
        elif self.check.left_out:
            verdict = f"Left out{' so far' * self.is_working}: {self.check.left_out}"
        elif self.check.p is None:
            verdict = "Too few controls to check"
        else:
            verdict = f"Passes (p = {self.check.p:.2g}, {self.check.pairs:,} pairs)"
        if self.successors:
            return f"Replaced by {' and '.join(self.successors)}. {verdict}"
        # The first format does not say by whom.
        return verdict if self.assessor.total else "Replaced"


@dataclass(frozen=True)
class Progress:
    assessors: list[AssessorProgress]
    coverage: dict[str, tuple[int, int]]  # for each system, the segments that count and all of them
    ranking: Ranking

    @property
    def counted(self) -> int:
        return sum(counted for counted, _ in self.coverage.values())

    @property
    def translations(self) -> int:
        return sum(total for _, total in self.coverage.values())

    @property
    def remark(self) -> str:
        """On the work that is left."""
        people = [each.assessor for each in self.assessors]
        judged, total = sum(each.judged for each in people), sum(each.total for each in people)
        if judged == total and self.counted < self.translations:
            left_out = [each for each in self.assessors if each.is_left_out]
            left_out = [each for each in left_out if not each.successors] or left_out
            names = name_some([each.assessor.name for each in left_out])
            return (
                f"Nobody has items left, but the scores of {names} do not count. "
                "Hand that work to someone new with `simmt assess replace`."
            )
        return f"Items judged: {judged:,}. Items still to judge: {total - judged:,}."


def progress_of(campaign: Campaign) -> Progress:
    records = campaign.records()
    ranking = rank(record.judgement for record in records)
    seconds: dict[str, dict[str | None, float]] = defaultdict(dict)
    for record in records:
        seconds[record.judgement.assessor][record.judgement.item] = record.seconds
    medians = {name: median(own.values()) for name, own in seconds.items()}
    assessors = [
        AssessorProgress(
            each,
            medians.get(each.name),
            ranking.assessors.get(each.name),
            campaign.successors(each.name),
        )
        for each in campaign.assessors()
    ]
    coverage = {
        system: (len(ranking.segments.get(system, ())), total)
        for system, total in campaign.segments().items()
    }
    return Progress(assessors, coverage, ranking)
