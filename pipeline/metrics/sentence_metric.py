"""A metric of the user's own: a number for each sentence, whose mean is the score."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from simmt.common.options import Options


class Sentence(NamedTuple):
    """Plain text, not tokens."""

    source: str
    translation: str
    reference: str


@dataclass(frozen=True)
class SentenceMetric(Options, ABC):
    """Derive a frozen dataclass. Its fields are its keys in `evaluate.own_metrics`."""

    @abstractmethod
    def score(self, sentences: Sequence[Sentence], lang: str) -> Iterable[float]:
        """A number for each, which must not depend on the others. `lang` is the target's."""
