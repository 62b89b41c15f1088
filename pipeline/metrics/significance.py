"""Confidence intervals and paired tests for a system's mean corpus score over its seeds.

They take `Metric.statistics` stacked as [seeds, sentences, S], and measure the luck of the test set
for the models at hand. Only `paired_effect` adds the luck of training.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from simmt.common.errors import InputError
from simmt.pipeline.metrics.metric import Floats

SIGNIFICANCE = 0.05
# Rounds go in blocks of about this many numbers, which bounds memory.
BLOCK = 2**19
# Differences this close are ties: the same counts, added in another order.
TIE = 1e-9


class Formula(Protocol):
    """What resampling needs of a metric."""

    @property
    def name(self) -> str: ...

    @property
    def width(self) -> int: ...

    def from_totals(self, totals: Floats) -> Floats: ...


def bootstrap_interval(
    metric: Formula, statistics: Floats, rounds: int = 1000, seed: int = 0
) -> tuple[float, float]:
    """The 95 % percentile interval. A round draws sentences with replacement, for all seeds."""
    scores = resampled_scores(metric, statistics, rounds, np.random.default_rng(seed))
    low, high = np.percentile(scores.mean(axis=-1), [2.5, 97.5])
    return float(low), float(high)


class Effect(NamedTuple):
    value: float
    low: float  # these two bound its 95 % interval
    high: float
    p: float


def paired_effect(
    metric: Formula,
    statistics: Floats,
    effect: Callable[[Floats], Floats],
    null: float = 0,
    rounds: int = 10_000,
    seed: int = 0,
) -> Effect:
    """An effect with its interval over sentences and seeds, and the two-sided p that it is `null`.

    `statistics` is [seeds, outputs, sentences, S], and `effect` makes one number of the outputs'
    mean scores, [..., outputs]. A round draws the same sentences for every output.

    Seeds are too few to draw: three agree in sign by chance one time in four. So a round adds
    Student's t times the standard error over seeds, by the jackknife. That errs on the wide side,
    as both parts hold the seeds' disagreement on single sentences. One seed adds nothing.
    """
    seeds, outputs, *rest = statistics.shape
    generator = np.random.default_rng(seed)
    drawn = resampled_scores(metric, statistics.reshape(-1, *rest), rounds, generator)
    effects = effect(drawn.reshape(rounds, seeds, outputs).mean(axis=1))
    scores = metric.from_totals(statistics.sum(axis=2))
    if seeds > 1:
        without_each = effect((scores.sum(axis=0) - scores) / (seeds - 1))
        error = math.sqrt(seeds - 1) * without_each.std()
        effects = effects + error * generator.standard_t(seeds - 1, rounds)
    low, high = np.percentile(effects, [2.5, 97.5])
    beyond = int(min((effects <= null + TIE).sum(), (effects >= null - TIE).sum()))
    p = min(1, 2 * (beyond + 1) / (rounds + 1))
    return Effect(float(effect(scores.mean(axis=0))), float(low), float(high), p)


def resampled_scores(
    metric: Formula, statistics: Floats, rounds: int, generator: np.random.Generator
) -> Floats:
    """[rounds, seeds]"""
    check_statistics(metric, statistics)
    seeds, sentences, width = statistics.shape
    columns = by_sentence(statistics)
    scores = []
    for size in split_rounds(rounds, columns):
        drawn = generator.integers(sentences, size=(size, sentences))
        drawn += sentences * np.arange(size)[:, None]  # One `bincount` then serves every round.
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(size, sentences)
        totals = counts.astype(np.float64) @ columns
        scores.append(metric.from_totals(totals.reshape(size, seeds, width)))
    return np.concatenate(scores)


def randomisation_test(
    metric: Formula, system: Floats, baseline: Floats, rounds: int = 10_000, seed: int = 0
) -> float:
    """The two-sided p-value of approximate randomisation, on the difference of means over seeds.

    A round swaps each sentence between the sides with probability 1/2. With c rounds that differ
    at least as much as the real sides, p = (c + 1) / (rounds + 1), so identical systems get 1.

    All seeds of a sentence swap together. Seeds of one system tend to agree, and shuffling them
    singly would count that agreement as further evidence. Where the sides have different numbers
    of seeds, each is repeated up to a common number, which changes neither mean.
    """
    check_statistics(metric, system)
    check_statistics(metric, baseline)
    sentences = system.shape[1]
    if baseline.shape[1] != sentences:
        raise InputError(
            f"The system has {sentences:,} sentences but the baseline has {baseline.shape[1]:,}. "
            "A paired test needs translations of the same test set."
        )
    seeds = math.lcm(len(system), len(baseline))
    system, baseline = (np.tile(side, (seeds // len(side), 1, 1)) for side in (system, baseline))
    system_totals, baseline_totals = system.sum(axis=1), baseline.sum(axis=1)

    def difference(moved: Floats) -> Floats:
        ours = metric.from_totals(system_totals + moved)
        theirs = metric.from_totals(baseline_totals - moved)
        return np.abs(np.asarray((ours - theirs).mean(axis=-1)))

    observed = difference(np.zeros_like(system_totals))
    changes = by_sentence(baseline - system)
    generator = np.random.default_rng(seed)
    as_large = 0
    for size in split_rounds(rounds, changes):
        swapped = generator.integers(2, size=(size, sentences), dtype=np.bool_)
        moved = (swapped.astype(np.float64) @ changes).reshape(size, seeds, metric.width)
        as_large += int((difference(moved) >= observed - TIE).sum())
    return (as_large + 1) / (rounds + 1)


def by_sentence(statistics: Floats) -> Floats:
    """[sentences, seeds x S], so that one matrix product totals every round and seed."""
    return np.concatenate(statistics, axis=1, dtype=np.float64)


def split_rounds(rounds: int, columns: Floats) -> Iterator[int]:
    if rounds < 1:
        raise InputError(f"Cannot resample in {rounds} rounds. Ask for 1 or more.")
    size = max(1, BLOCK // max(columns.shape))
    return (min(size, rounds - done) for done in range(0, rounds, size))


def check_statistics(metric: Formula, statistics: Floats) -> None:
    if statistics.ndim != 3 or statistics.shape[2] != metric.width or not statistics.size:
        raise InputError(
            f"The statistics have shape {list(statistics.shape)}. Give {metric.name}'s as "
            f"[seeds, sentences, {metric.width}], with at least one seed and one sentence."
        )
