"""Confidence intervals and paired tests for a system's mean corpus score over its seeds.

They take `Metric.statistics` stacked as [seeds, sentences, S], and measure the luck of the test set
for the models at hand. Only `paired_effect` adds the luck of training.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from simmt.common.errors import InputError
from simmt.pipeline.metrics.metric import Floats

SIGNIFICANCE = 0.05
# Rounds go in blocks of about this many numbers, which bounds memory.
BLOCK = 2**19
# Differences this close are ties: the same counts, added in another order.
TIE = 1e-9
REMEMBERED_DRAWS = 6  # every score of a split has the same ones, and drawing is most of the cost

Draws = NDArray[np.uint8]  # [rounds, sentences]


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
    check_statistics(metric, statistics)
    counts = _seeded_counts(statistics.shape[1], split_rounds(rounds, statistics), seed)
    scores = resampled_scores(metric, statistics, counts)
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
    check_statistics(metric, each := statistics.reshape(-1, *rest))
    drawn = resampled_scores(metric, each, _counts(rest[0], split_rounds(rounds, each), generator))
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


def resampled_scores(metric: Formula, statistics: Floats, counts: Iterable[Draws]) -> Floats:
    """[rounds, seeds]"""
    columns = by_sentence(statistics)
    totals = (each.astype(np.float64) @ columns for each in counts)
    shape = -1, len(statistics), metric.width
    return np.concatenate([metric.from_totals(each.reshape(shape)) for each in totals])


def _counts(
    sentences: int, blocks: tuple[int, ...], generator: np.random.Generator
) -> Iterator[Draws]:
    """How often each round draws each sentence."""
    for size in blocks:
        drawn = generator.integers(sentences, size=(size, sentences))
        drawn += sentences * np.arange(size)[:, None]  # One `bincount` then serves every round.
        counts = np.bincount(drawn.ravel(), minlength=drawn.size)
        yield counts.reshape(size, sentences).astype(np.uint8)


@lru_cache(REMEMBERED_DRAWS)
def _seeded_counts(sentences: int, blocks: tuple[int, ...], seed: int) -> list[Draws]:
    return [*_counts(sentences, blocks, np.random.default_rng(seed))]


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
    as_large = 0
    for packed in _seeded_swaps(sentences, split_rounds(rounds, system), seed):
        swapped = np.unpackbits(packed, axis=1, count=sentences)
        moved = (swapped.astype(np.float64) @ changes).reshape(-1, seeds, metric.width)
        as_large += int((difference(moved) >= observed - TIE).sum())
    return (as_large + 1) / (rounds + 1)


@lru_cache(REMEMBERED_DRAWS)
def _seeded_swaps(sentences: int, blocks: tuple[int, ...], seed: int) -> list[Draws]:
    """Packed into bits."""
    generator = np.random.default_rng(seed)
    swaps = (generator.integers(2, size=(size, sentences), dtype=np.bool_) for size in blocks)
    return [np.packbits(each, axis=1) for each in swaps]


def by_sentence(statistics: Floats) -> Floats:
    """[sentences, seeds x S], so that one matrix product totals every round and seed."""
    return np.concatenate(statistics, axis=1, dtype=np.float64)


def split_rounds(rounds: int, statistics: Floats) -> tuple[int, ...]:
    if rounds < 1:
        raise InputError(f"Cannot resample in {rounds} rounds. Ask for 1 or more.")
    seeds, sentences, width = statistics.shape
    size = max(1, BLOCK // max(sentences, seeds * width))
    return tuple(min(size, rounds - done) for done in range(0, rounds, size))


def check_statistics(metric: Formula, statistics: Floats) -> None:
    if statistics.ndim != 3 or statistics.shape[2] != metric.width or not statistics.size:
        raise InputError(
            f"The statistics have shape {list(statistics.shape)}. Give {metric.name}'s as "
            f"[seeds, sentences, {metric.width}], with at least one seed and one sentence."
        )
