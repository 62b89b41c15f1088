"""A task that a small model learns in a few steps."""

import numpy as np
import torch

from simmt.model.vocabulary import BOS, EOS
from simmt.pipeline.plan.training import Recipe, Supervision, Train
from simmt.pipeline.runtime.watch import Watch
from simmt.pipeline.training.batches import TrainingData
from simmt.pipeline.training.regimes import Regime
from simmt.pipeline.training.state import Checkpoints, State, read_state
from simmt.pipeline.training.trainer import Trainer
from tests.models import FEATURE_WIDTH, random_regions, vocabularies

CPU = torch.device("cpu")
SENTENCES = [[4 + (row * step) % 12 for step in range(2 + row % 5)] for row in range(40)]


class GoldRegions:
    """Two regions a sentence. Its first word names the first, and its last word the second."""

    class store:
        width = FEATURE_WIDTH

    def __getitem__(self, row):
        return random_regions(0, 2)

    def supervision(self, row):
        matrix = np.zeros((2, len(SENTENCES[row])), np.float32)
        matrix[0, 0] = matrix[1, -1] = 1
        return matrix


def copying(regime="consecutive", regions=None, beta=0, **train):
    params = Train(**{"schedule": "constant", "lr": 0.01, "batch_size": 8} | train)
    sources, targets = [[*s, EOS] for s in SENTENCES], [[BOS, *s, EOS] for s in SENTENCES]
    data = TrainingData(
        sources, targets, vocabularies(), regions, Regime.named(regime), params, CPU
    )
    return Recipe(params, Supervision(regions="gold", beta=beta), regime, "recompute"), data


def fit(network, system, data, steps, path, validate=lambda: 0.0, watched=()):
    """Train, going on from the checkpoint at `path` if there is one."""
    state = read_state(path) if path.exists() else State(steps)
    Trainer(network, system, data, state).fit(validate, Checkpoints(path, Watch(watched), 60), "")
    return state
