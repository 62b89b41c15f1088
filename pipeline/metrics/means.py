"""Scores that are a mean over things in sentences, such as words, so that they can be resampled."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from simmt.pipeline.metrics.quality.metric import Floats, ratio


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
