"""Scores that are a mean over things in sentences, such as words, so that they can be resampled."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simmt.common.errors import InputError
from simmt.common.options import Options
from simmt.pipeline.metrics.quality import rejoin_hyphens
from simmt.pipeline.metrics.quality.metric import Floats, check_parallel, ratio

# A metric of the user's own: a number for each sentence, whose mean is the score.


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


@dataclass(frozen=True)
class MeanOf:
    """Statistics: the sum of a sentence's values, and their number."""

    name: str
    width: int = 2

    def from_totals(self, totals: Floats) -> Floats:
        return ratio(totals[..., 0], totals[..., 1])


def tallied(sentences: int, values: Iterable[tuple[int, float]]) -> Floats:
    """The statistics of (sentence, value) pairs."""
    statistics = np.zeros((sentences, 2))
    for sentence, value in values:
        statistics[sentence] += value, 1
    return statistics


# Measures that see through filler, from links between a translation and its whole source.
#
# Latency takes each word's delay at face value, so a system that writes anything while it waits
# looks
# quick. `links` gives, for each target word, the last source word that it translates, counted from
# 1,
# or 0 if there is none.

Links = Sequence[Sequence[int]]


def invented(links: Links) -> Floats:
    """The statistics of the percentage of words that have no link."""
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


# How often a translation starts as its reference does (the paper's section 4.2.2).


def prefix_matches(hypotheses: Sequence[str], references: Sequence[str], words: int) -> list[bool]:
    """Whether each sentence's first `words` words all equal the reference's, in order.

    The paper divides its count of matches by the number of sentences, so a prefix counts whole
    or not at all. Words are tokens, with hyphens rejoined. A line with fewer words than asked
    for matches only an equal line.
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
