"""Tuning the decoder's own weights as Moses does: decode, pool the lists, run MERT, and repeat."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.pipeline.metrics.quality.metric import Metric, check_parallel
from simmt.pipeline.reranking.mert import Tuned, mert
from simmt.pipeline.reranking.nbest import NBestLists
from simmt.pipeline.reranking.phrase_based.decoder import PhraseBased

RESTARTS = 3


def tune(
    folder: Path,
    sources: Sequence[str],
    references: Sequence[Sequence[str]],
    metric: Metric,
    *,
    rounds: int = 5,
    size: int = 100,
    seed: int = 0,
) -> Tuned:
    """Decode `sources` up to `rounds` times, and store in `folder` the weights that did best.

    The score is that of real decoding, which may fall short of what MERT expects from its lists.
    """
    if rounds < 1:
        raise InputError(f"Cannot tune in {rounds} rounds. Ask for 1 or more.")
    for reference in references:
        check_parallel(sources, reference)
    system = PhraseBased(folder)
    pool: NBestLists | None = None
    tried: list[Tuned] = []
    for number in range(1, rounds + 1):
        lists, weights = system.nbest(sources, size), system.settings.weights
        tried.append(Tuned(weights, metric.score(lists.texts(), *references)))
        notice(f"tuning round {number}: {metric.name} {tried[-1].score:.2f}")
        earlier, pool = pool, pool.merged(lists) if pool else lists
        if number == rounds or pool == earlier:
            break
        found = mert(pool, metric, references, weights, restarts=RESTARTS, seed=seed + number)
        system.settings = replace(system.settings, weights=found.weights)
    best = (max if metric.higher_is_better else min)(tried, key=lambda each: each.score)
    replace(system.settings, weights=best.weights).save(folder)
    return best
