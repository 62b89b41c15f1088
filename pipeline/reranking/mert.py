"""Minimum error rate training (Och, 2003): the weights under which n-best lists score best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simmt.pipeline.metrics.quality.metric import Floats, Metric
from simmt.pipeline.metrics.significance import TIE
from simmt.pipeline.reranking.line_search import ROUNDING, line_search
from simmt.pipeline.reranking.nbest import NBestLists, merit, model_scores, totals_of

# A climb ends when a sweep over all directions gains less than this many points of the metric.
LEAST_GAIN = 0.01


class Tuned(NamedTuple):
    weights: tuple[float, ...]  # in the order of the features; their absolute values sum to 1
    score: float  # on the sentences that they were tuned on


def mert(
    lists: NBestLists,
    metric: Metric,
    references: Sequence[Sequence[str]],
    start: ArrayLike | None = None,
    *,
    restarts: int = 10,
    random_directions: int = 5,
    seed: int = 0,
) -> Tuned:
    """Climb from `start` and from `restarts` random points, and keep the best result.

    Each of the `references` has a line a sentence. Without `start`, the first climb begins at the
    weights that best explain the lists' own totals. The result is never worse than its start.
    """
    features, statistics = lists.features(), lists.statistics(metric, *references)
    first = _weights_behind_totals(lists) if start is None else lists.checked(start)
    climber = _Climber(metric, features, statistics, random_directions, seed)
    results = [climber.climb(first)]
    for _ in range(restarts):
        results.append(climber.climb(climber.random_weights()))
    weights = max(results, key=lambda each: round(climber.merit_of(each) / TIE))
    return Tuned(tuple(weights.tolist()), float(metric.from_totals(climber.totals_of(weights))))


def _weights_behind_totals(lists: NBestLists) -> Floats:
    """By least squares, on differences from each sentence's first candidate."""
    tables = [np.array([(*each.features, each.total) for each in own]) for own in lists.candidates]
    rows = np.concatenate([table - table[0] for table in tables])
    return np.asarray(np.linalg.lstsq(rows[:, :-1], rows[:, -1])[0], dtype=np.float64)


def _normalised(weights: Floats) -> Floats:
    return weights / (float(np.abs(weights).sum()) or 1)


class _Climber:
    def __init__(
        self,
        metric: Metric,
        features: Floats,
        statistics: Floats,
        random_directions: int,
        seed: int,
    ) -> None:
        self.metric, self.features, self.statistics = metric, features, statistics
        self.random_directions, self.rng = random_directions, np.random.default_rng(seed)
        # Each axis is scaled to its feature's spread, or the largest would rule every random draw.
        spreads = np.sqrt(features.var(axis=1).mean(axis=0))
        varies = spreads > ROUNDING
        self.axes: Floats = np.eye(len(spreads))[varies] / spreads[varies, None]

    def random_weights(self) -> Floats:
        return self.rng.standard_normal(len(self.axes)) @ self.axes

    def totals_of(self, weights: Floats) -> Floats:
        return totals_of(self.statistics, model_scores(self.features, weights).argmax(axis=1))

    def merit_of(self, weights: Floats) -> float:
        return float(merit(self.metric, self.totals_of(weights)))

    def climb(self, weights: Floats) -> Floats:
        weights = _normalised(weights)
        reached, earlier = self.merit_of(weights), -np.inf
        while reached - earlier >= LEAST_GAIN:
            earlier = reached
            randoms = [self.random_weights() for _ in range(self.random_directions)]
            for direction in (*self.rng.permutation(self.axes), *randoms):
                moved = self._best_along(weights, _normalised(direction))
                # Choosing afresh means that rounding in the search can never cost anything.
                if (found := self.merit_of(moved)) > reached + TIE:
                    weights, reached = moved, found
        return weights

    def _best_along(self, weights: Floats, direction: Floats) -> Floats:
        offsets, slopes = (model_scores(self.features, each) for each in (weights, direction))
        step, _ = line_search(self.metric, self.statistics, offsets, slopes)
        return _normalised(weights + step * direction)
