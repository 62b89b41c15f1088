"""Scores that are a mean over things in sentences, such as words, so that they can be resampled."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simmt.common.errors import InputError
from simmt.common.options import Options
from simmt.pipeline.metrics.metric import Floats, check_parallel, ratio, rejoin_hyphens

# For each word of each translation, the last source word that it translates, counted from 1, or 0.
Links = Sequence[Sequence[int]]


@dataclass(frozen=True)
class MeanOf:
    """Statistics: the sum of a sentence's values, and their number."""

    name: str
    width: int = 2

    def from_totals(self, totals: Floats) -> Floats:
        return ratio(totals[..., 0], totals[..., 1])


def tallied(sentences: int, values: Iterable[tuple[int, float]]) -> Floats:
    """The statistics of (sentence, value) pairs."""
    sums, counts = [0.0] * sentences, [0] * sentences
    for sentence, value in values:
        sums[sentence] += float(value)
        counts[sentence] += 1
    return np.column_stack([sums, counts]).astype(np.float64)


def invented(links: Links) -> Floats:
    """The statistics of the percentage of words that have no link.

    Latency takes each word's delay at face value, so a system that writes anything while it waits
    looks quick. This and `aligned_lag` see through such filler.
    """
    return tallied(len(links), ((n, 100 * (not to)) for n, each in enumerate(links) for to in each))


def aligned_lag(links: Links, delays: Sequence[Sequence[int]]) -> Floats:
    """Those of the mean, over linked words, of the source words that were read beyond the link."""
    lags = (
        (row, delay - to)
        for row, sentence in enumerate(zip(links, delays, strict=True))
        for to, delay in zip(*sentence, strict=False)  # a log from elsewhere may count its end too
        if to
    )
    return tallied(len(links), lags)


def prefix_matches(hypotheses: Sequence[str], references: Sequence[str], words: int) -> list[bool]:
    """Whether each sentence's first `words` words all equal the reference's, in order.

    The paper (section 4.2.2) divides its count of matches by the number of sentences, so a prefix
    counts whole or not at all. Words are tokens, with hyphens rejoined. A line with fewer words
    than asked for matches only an equal line.
    """
    check_parallel(hypotheses, references)
    if not references:
        raise InputError("There are no sentences to take prefix accuracy on. Give some.")
    if words < 1:
        raise InputError(f"A prefix cannot have {words} words. Ask for 1 or more.")
    return [
        rejoin_hyphens(hypothesis).split()[:words] == rejoin_hyphens(reference).split()[:words]
        for hypothesis, reference in zip(hypotheses, references, strict=True)
    ]


class Sentence(NamedTuple):
    """Plain text, not tokens."""

    source: str
    translation: str
    reference: str


@dataclass(frozen=True)
class SentenceMetric(Options, ABC):
    """A metric of the user's own: a number for each sentence, whose mean is the score.

    Derive a frozen dataclass. Its fields are its keys in `evaluate.own_metrics`.
    """

    @abstractmethod
    def score(self, sentences: Sequence[Sentence], lang: str) -> Iterable[float]:
        """A number for each, which must not depend on the others. `lang` is the target's."""
