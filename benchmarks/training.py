"""Training steps with images, beside a plain loop on the same batches."""

import random
import time
from itertools import cycle, islice
from statistics import fmean
from typing import Any

import torch

from benchmarks.plain_transformer import PlainTransformer
from benchmarks.race import BASELINE, Race, Turn, row
from benchmarks.workload import RepeatedRegions, Workload
from simmt.model.config import Shape
from simmt.model.inputs import pad_words
from simmt.model.vocabulary import BOS, EOS, PAD
from simmt.pipeline.plan.systems import Supervision, Train
from simmt.pipeline.training.batches import TrainingData
from simmt.pipeline.training.regimes import Regime
from simmt.pipeline.training.settings import Settings
from simmt.pipeline.training.state import State
from simmt.pipeline.training.trainer import Trainer

SEED = 1


def training(race: Race, workload: Workload, shape: Shape, steps: int) -> dict[str, Any]:
    """`steps` make one turn."""
    device = race.device
    params = Train(precision="bfloat16" if device.type == "cuda" else "float32")
    source, target = workload.vocabularies()
    data = TrainingData(
        [[*source.encode(words), EOS] for words in workload.sources],
        [[BOS, *target.encode(words), EOS] for words in workload.targets],
        (source, target),
        RepeatedRegions(workload.store, len(workload.sources)),
        Regime(),
        params,
        device,
    )
    waits = []

    def baseline() -> Turn:
        plain = PlainTransformer(workload.model(shape, device).network)
        optimizer = torch.optim.Adam(plain.parameters(), 1e-5, (0.9, 0.98))
        groups = cycle(data.group(random.Random(f"{SEED}/0")))
        # The authors' toolkit holds all features in memory.
        in_memory = data.region_batch(list(range(params.batch_size))).features.float()

        def turn() -> float:
            tokens = 0
            for rows in islice(groups, steps):
                sources = pad_words([data.sources[row] for row in rows], device)
                targets = pad_words([data.targets[row] for row in rows], device)
                features = in_memory[torch.arange(len(rows))].to(device)
                optimizer.zero_grad()
                plain.loss(sources, targets, features, params.label_smoothing).backward()
                torch.nn.utils.clip_grad_norm_(plain.parameters(), params.clip_norm)
                optimizer.step()
                tokens += int((targets[:, 1:] != PAD).sum())
            return tokens

        return turn

    def ours() -> Turn:
        settings = Settings(params, "consecutive", "cache", Supervision())
        network = workload.model(shape, device).network
        trainer = Trainer(network, settings, data, State(10**6))
        batches = data.batches(SEED)

        def turn() -> float:
            tokens, waited, start = 0, 0.0, time.perf_counter()
            for _ in range(steps):
                asked = time.perf_counter()
                batch = next(batches)
                waited += time.perf_counter() - asked
                trainer.update(batch)
                tokens += int((batch.target[:, 1:] != PAD).sum())
            waits.append(waited / (race.clock() - start))
            return tokens

        return turn

    figures = race.run({BASELINE: baseline, "ours": ours})
    result = row(figures, "ours", "target tokens", race.matmul_rate())
    epoch = sum(len(ids) - 1 for ids in data.targets) / result["ours"]["rate"]
    return result | {"waiting_share": fmean(waits[1:]), "epoch_seconds": epoch}
