"""The training loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

from simmt.model.network import Network
from simmt.pipeline.common.console import notice, progress
from simmt.pipeline.training.batches import Batch, TrainingData
from simmt.pipeline.training.losses import losses
from simmt.pipeline.training.optimizer import Optimizer
from simmt.pipeline.training.params import System
from simmt.pipeline.training.schedule import learning_rate


@dataclass(frozen=True)
class Validation:
    """One row of a model's training curve. The losses are means since the row before."""

    step: int
    epoch: float
    lr: float
    translation_loss: float
    fusion_loss: float
    score: float


class Trainer:
    def __init__(self, network: Network, system: System) -> None:
        self.network = network
        self.params = system.train
        self.supervision = system.supervision
        self.optimizer = Optimizer(
            network.parameters(), self.params.weight_decay, self.params.clip_norm
        )

    def update(self, batch: Batch, rate: float) -> tuple[float, float]:
        """One step. Returns the two losses."""
        if not self.network.training:
            self.network.train()
        translation, fusion = losses(self.network, batch, self.params.label_smoothing)
        loss = self.supervision.alpha * translation + self.supervision.beta * fusion
        self.optimizer.step(loss, rate)
        return translation.item(), fusion.item()

    def fit(
        self, data: TrainingData, validate: Callable[[], float], steps: int, seed: int, name: str
    ) -> list[Validation]:
        """Train, and leave the network with the weights that validated best."""
        steps_an_epoch = data.steps_an_epoch()
        batches = data.batches(seed)
        curve: list[Validation] = []
        recent: list[tuple[float, float]] = []
        best_score, best_weights, since_better = -math.inf, {}, 0
        for step in progress(range(1, steps + 1), f"{name} on {self.network.device}", unit="step"):
            rate = learning_rate(self.params, step, steps, self.network.config.shape.width)
            recent.append(self.update(next(batches), rate))
            if step % (steps_an_epoch * self.params.validate_every) and step < steps:
                continue

            self.network.eval()
            score, epoch = validate(), step / steps_an_epoch
            translation, fusion = map(fmean, zip(*recent, strict=True))
            curve.append(Validation(step, epoch, rate, translation, fusion, score))
            recent.clear()
            notice(f"epoch {epoch:.1f}: loss {translation:.3f}, {self.params.stop_on} {score:.2f}")
            since_better = 0 if score > best_score else since_better + 1
            if score >= best_score:  # of equals, the one trained longer
                best_score = score
                best_weights = {k: v.clone() for k, v in self.network.state_dict().items()}
            if since_better >= self.params.patience:
                break
        self.network.load_state_dict(best_weights)
        return curve
