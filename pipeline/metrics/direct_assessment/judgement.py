"""One score that one person gave to one translation."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import StrEnum

LOWEST_SCORE, HIGHEST_SCORE = 0, 100


class Kind(StrEnum):
    CANDIDATE = "candidate"  # a system's translation
    REPEAT = "repeat"  # a candidate that is shown a second time
    REFERENCE = "reference"  # the corpus's own translation
    DEGRADED = "degraded"  # a candidate in which a span was replaced


@dataclass(frozen=True)
class Judgement:
    assessor: str
    system: str
    segment: str
    score: float
    kind: Kind = Kind.CANDIDATE
    item: str | None = None  # shared by the systems whose identical candidates were judged once

    @property
    def rates_system(self) -> bool:
        """References and degraded items only check the assessor."""
        return self.kind in (Kind.CANDIDATE, Kind.REPEAT)


def distinct(judgements: Iterable[Judgement]) -> list[Judgement]:
    """One for each time that a score was given, however many systems it counts for."""
    firsts: dict[Hashable, Judgement] = {}
    for number, judgement in enumerate(judgements):
        firsts.setdefault(judgement.item or number, judgement)
    return list(firsts.values())
