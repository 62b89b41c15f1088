"""Minimum error rate training (Och, 2003): the weights under which n-best lists score best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simmt.pipeline.metrics.metric import Floats, Metric
from simmt.pipeline.metrics.significance import TIE
from simmt.pipeline.systems.nbest import Indices, NBestLists, merit, model_scores, totals_of

# Slopes or corners this close differ only by rounding.
ROUNDING = 1e-10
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


class Corners(NamedTuple):
    """At each of the `steps`, a sentence changes from one candidate to another."""

    steps: Floats
    sentences: Indices
    before: Indices
    after: Indices


def upper_envelopes(offsets: Floats, slopes: Floats) -> tuple[Indices, Corners]:
    """Each sentence's choice far to the left, and all corners. Inputs are [sentences, candidates].

    All sentences walk to their next corner at once, so there are only as many rounds as the
    longest envelope has corners.
    """
    flattest = slopes <= slopes.min(axis=1, keepdims=True) + ROUNDING
    leftmost = current = np.where(flattest, offsets, -np.inf).argmax(axis=1)
    sentences, reached = np.arange(len(offsets)), np.full(len(offsets), -np.inf)
    rounds = []
    while len(sentences):
        rows = np.arange(len(sentences))
        gains = slopes - slopes[rows, current, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            crossings = (offsets[rows, current, None] - offsets) / gains
        crossings = np.where(gains > ROUNDING, crossings, np.inf)
        following = crossings.argmin(axis=1)
        reached = np.maximum(reached, crossings[rows, following])
        goes_on = np.isfinite(reached)
        sentences, reached = sentences[goes_on], reached[goes_on]
        rounds.append((reached, sentences, current[goes_on], following[goes_on]))
        offsets, slopes, current = offsets[goes_on], slopes[goes_on], following[goes_on]
    return leftmost, Corners(*map(np.concatenate, zip(*rounds, strict=True)))


def line_search(
    metric: Metric, statistics: Floats, offsets: Floats, slopes: Floats
) -> tuple[float, float]:
    """The best step, and the metric's score there.

    Along `weights + step x direction`, each candidate's score is a line in `step`. A sentence
    changes its choice only at the corners of its lines' upper envelope, so the corpus score is
    constant between those corners, and one pass over them finds its best value.

    The step is the middle of its interval. Of equally good intervals, the nearest to 0 is taken.
    """
    leftmost, corners = upper_envelopes(offsets, slopes)
    start = totals_of(statistics, leftmost)
    if not len(corners.steps):
        return 0.0, float(metric.from_totals(start))
    order = corners.steps.argsort(kind="stable")
    steps, sentences = corners.steps[order], corners.sentences
    changes = statistics[sentences, corners.after] - statistics[sentences, corners.before]
    totals = np.vstack([start, changes[order]]).cumsum(axis=0)
    # The two outer intervals have no end, so they are given one.
    edges = np.r_[steps[0] - 2 - abs(steps[0]), steps, steps[-1] + 2 + abs(steps[-1])]
    middles = (edges[:-1] + edges[1:]) / 2
    # Sentences that change at the same step do so together, and nothing lies between them.
    is_open = np.diff(edges) > ROUNDING * (1 + np.abs(middles))
    merits = np.where(is_open, merit(metric, totals), -np.inf)
    best = np.where(merits >= merits.max() - TIE, np.abs(middles), np.inf).argmin()
    return float(middles[best]), float(metric.from_totals(totals[best]))
