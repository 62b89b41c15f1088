"""Training steps with images, beside a plain loop on the same batches."""

import random
import time
from collections.abc import Iterator
from itertools import count, islice
from statistics import fmean
from typing import Any

import torch

from benchmarks.plain_transformer import PlainTraining, PlainTransformer
from benchmarks.race import BASELINE, Race, Turn, row
from benchmarks.workload import RepeatedRegions, Workload
from simmt.model.config import Shape
from simmt.model.inputs import pad_words
from simmt.model.network import Network
from simmt.model.vocabulary import BOS, EOS
from simmt.pipeline.plan.training import Recipe, Train
from simmt.pipeline.training.batches import TrainingData
from simmt.pipeline.training.losses import losses
from simmt.pipeline.training.regimes import Regime
from simmt.pipeline.training.state import State
from simmt.pipeline.training.trainer import Trainer

SEED = 1


def training_data(workload: Workload, params: Train, device: torch.device) -> TrainingData:
    source, target = workload.vocabularies()
    return TrainingData(
        [[*source.encode(words), EOS] for words in workload.sources],
        [[BOS, *target.encode(words), EOS] for words in workload.targets],
        (source, target),
        RepeatedRegions(workload.store, len(workload.sources)),
        Regime(),
        params,
        device,
    )


def new_trainer(workload: Workload, shape: Shape, data: TrainingData) -> Trainer:
    settings = Recipe(data.params, own_regime="consecutive", own_history="cache")
    return Trainer(workload.model(shape, data.device).network, settings, data, State(10**6))


def training(race: Race, workload: Workload, shape: Shape, steps: int) -> dict[str, Any]:
    """`steps` make one turn. Both sides use bfloat16 on a GPU, and float32 on a CPU."""
    device = race.device
    params = Train(precision="bfloat16" if device.type == "cuda" else "float32")
    data = training_data(workload, params, device)
    # Counted here, since asking a GPU would make the host wait.
    sizes = (sum(len(data.targets[row]) - 1 for row in rows) for rows in _groups(data))
    waits = []

    def baseline() -> Turn:
        plain, groups = PlainTraining(workload.model(shape, device).network, params), _groups(data)
        # The authors' toolkit holds all features in memory.
        in_memory = data.region_batch(list(range(params.batch_size))).features.float()

        def turn() -> float:
            tokens = 0
            for rows in islice(groups, steps):
                sources = pad_words([data.sources[row] for row in rows], device)
                targets = pad_words([data.targets[row] for row in rows], device)
                features = in_memory[torch.arange(len(rows))].to(device)
                plain.step(sources, targets, features)
                tokens += sum(len(data.targets[row]) - 1 for row in rows)
            return tokens

        return turn

    def ours() -> Turn:
        trainer, batches = new_trainer(workload, shape, data), data.batches(SEED)

        def turn() -> float:
            tokens, waited, start = 0, 0.0, time.perf_counter()
            for _ in range(steps):
                asked = time.perf_counter()
                batch = next(batches)
                waited += time.perf_counter() - asked
                trainer.update(batch)
                tokens += next(sizes)
            waits.append(waited / (race.clock() - start))
            return tokens

        return turn

    figures = race.run({BASELINE: baseline, "ours": ours}, ["ours"] * (device.type == "cuda"))
    result = row(figures, "ours", "target tokens", race.matmul_rate())
    epoch = sum(len(ids) - 1 for ids in data.targets) / result["ours"]["rate"]
    error = _loss_error(workload.model(shape, device).network, data)
    return result | {"waiting_share": fmean(waits[1:]), "epoch_seconds": epoch, "loss_error": error}


@torch.no_grad()
def _loss_error(network: Network, data: TrainingData) -> float:
    """How far the two sides' losses differ without dropout, as a share."""
    batch, plain = next(data.batches(SEED)), PlainTransformer(network.eval())
    theirs = plain.loss(batch.source, batch.target, batch.regions.features, smoothing=0)
    return abs(float(losses(network, batch, smoothing=0).translation / theirs) - 1)


def _groups(data: TrainingData) -> Iterator[list[int]]:
    """The rows of `data.batches(SEED)`."""
    for epoch in count():
        yield from data.group(random.Random(f"{SEED}/{epoch}"))
