"""Och's (2003) exact line search.

Along `weights + step x direction`, each candidate's score is a line in `step`. A sentence changes
its choice only at the corners of its lines' upper envelope, so the corpus score is constant between
those corners, and one pass over them finds its best value.
"""

from typing import NamedTuple

import numpy as np

from simmt.pipeline.metrics.quality.metric import Floats, Metric
from simmt.pipeline.metrics.significance import TIE
from simmt.pipeline.reranking.nbest import Indices, merit, totals_of

# Slopes or corners this close differ only by rounding.
ROUNDING = 1e-10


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
