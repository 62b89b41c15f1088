"""The training loop."""

from collections.abc import Callable
from contextlib import closing
from statistics import fmean

import torch
from torch import Tensor

from simmt.common.console import notice, progress, uninterrupted
from simmt.common.errors import InputError
from simmt.common.hardware import autocast, product_type, tensor_float
from simmt.model.network import Network
from simmt.pipeline.plan.training import Recipe
from simmt.pipeline.training.batches import Batch, TrainingData
from simmt.pipeline.training.graphs import GraphedStep, graphed
from simmt.pipeline.training.losses import losses, unused_ids
from simmt.pipeline.training.optimizer import (
    Optimizer,
    in_risk_phase,
    learning_rate,
    steps_before_risk,
)
from simmt.pipeline.training.risk import Risk
from simmt.pipeline.training.state import Averaging, Checkpoints, State, Validation

COLLECT_EVERY = 50  # steps; reading the losses makes the host wait for a GPU


class Trainer:
    """Takes steps on the batches of `data`, whose regime decides how much source they show."""

    def __init__(
        self, network: Network, recipe: Recipe, data: TrainingData, state: State, seed: int = 0
    ) -> None:
        """`state` is new, or that of a stopped run, which then goes on as if it never stopped."""
        torch.manual_seed(seed)
        self.network, self.data, self.state, self.seed = network, data, state, seed
        self.params, self.supervision = recipe.train, recipe.supervision
        self.plugin_losses = recipe.plugin_losses
        self.unused = unused_ids(network, data.targets)
        self.dtype = product_type(self.params.precision, network.device)
        self.risk: Risk | None = None  # until that phase
        self.optimizer = Optimizer(network, self.params, self.dtype)
        self._step = graphed(self.step, network, self.optimizer, self.plugin_losses)
        self._uncollected: list[Tensor] = []  # what `step` returned
        self._begin_risk_if_due()
        if "weights" in state.tensors:
            self._restore()

    @property
    def slow_steps(self) -> int:
        """How many steps have done work that is needed only once, such as recording a graph."""
        return self._step.slow_steps if isinstance(self._step, GraphedStep) else 0

    def fit(
        self,
        validate: Callable[[], float],
        checkpoints: Checkpoints,
        name: str,
        after_step: Callable[[State], None] = lambda state: None,
    ) -> None:
        """Train to the end, and leave the network with the weights that validated best."""
        if not self.state.is_finished(self.params):
            try:
                self._train(validate, checkpoints, f"{name} on {self.network.device}", after_step)
            except KeyboardInterrupt:
                self._save(checkpoints)
                notice(f"Saved step {self.state.step:,}. `dvc repro` goes on from there.")
                raise
            self._save(checkpoints)
        self.network.load_state_dict(self.state.tensors["best"])

    def update(self, batch: Batch) -> None:
        if not self.network.training:
            self.network.train()
        batch = self.risk.thinned(batch) if self.risk else batch
        with uninterrupted():  # half a step could not be saved
            self._uncollected.append(self._step(batch, self._rate(self.state.step + 1)))
            self.state.step += 1
            if self.network.output_bias.is_cpu or self.state.step % COLLECT_EVERY == 0:
                self.collect_losses()
            self._begin_risk_if_due()

    def step(self, batch: Batch, rate: float | Tensor) -> Tensor:
        """Change the weights once. Returns the two losses of the curve, and the gradient's norm."""
        with tensor_float(self.params.precision != "float32"):
            with autocast(self.network.device, self.dtype):
                translation, fusion, further, encoded = losses(
                    self.network,
                    batch,
                    self.params.label_smoothing,
                    self.plugin_losses,
                    self.params.consistency,
                    self.unused,
                )
                objective = translation
                if self.risk:
                    objective = self.risk.loss(self.network, batch, encoded, translation)
            loss = self.supervision.alpha * objective + self.supervision.beta * fusion
            norm = self.optimizer.step(loss + further, rate)
        return torch.stack([translation.detach(), fusion.detach().reshape(()), norm])

    def collect_losses(self) -> list[tuple[float, float]]:
        """Those since the last validation. Spoilt weights stop here, before they can be saved."""
        if self._uncollected:
            with uninterrupted():
                rows = torch.stack(self._uncollected).cpu()
                if not rows[:, 2].isfinite().all():
                    raise InputError(
                        "The loss is no longer a number. Lower train.lr, or check the features."
                    )
                self.state.recent_losses += [(row[0], row[1]) for row in rows.tolist()]
                self._uncollected.clear()
        return self.state.recent_losses

    def _begin_risk_if_due(self) -> None:
        is_due = self.state.step >= steps_before_risk(self.params, self.state.planned_steps)
        if self.params.risk and is_due and not self.risk:
            self.risk = Risk(self.params.risk, self.data.regime, self.data.vocabularies)
            self.optimizer = Optimizer(self.network, in_risk_phase(self.params), self.dtype)
            self._step = self.step  # the lengths of samples are not known ahead

    def _train(
        self,
        validate: Callable[[], float],
        checkpoints: Checkpoints,
        label: str,
        after_step: Callable[[State], None],
    ) -> None:
        state, steps_an_epoch = self.state, self.data.steps_an_epoch()
        period = steps_an_epoch * self.params.validate_every
        averaging = Averaging(self.network, state, self.params.average, period)
        ends_of_phases = steps_before_risk(self.params, state.planned_steps), state.planned_steps

        def validate_if_due() -> None:
            is_due = state.step % period == 0 or state.step in ends_of_phases
            if is_due and self.collect_losses():
                self.network.eval()
                with averaging.weights_to_validate():
                    self._record(validate(), state.step / steps_an_epoch, averaging)

        validate_if_due()  # the last run may have stopped in a validation
        with closing(self.data.batches(self.seed, done=state.step)) as batches:
            for _ in progress(range(state.step, state.planned_steps), label, unit="step"):
                if state.is_finished(self.params):
                    break
                self.update(next(batches))
                validate_if_due()
                after_step(state)
                if checkpoints.is_due:
                    self._save(checkpoints)

    def _rate(self, step: int) -> float:
        width = self.network.config.shape.width
        return learning_rate(self.params, step, self.state.planned_steps, width)

    def _record(self, score: float, epoch: float, averaging: Averaging) -> None:
        state = self.state
        translation, fusion = map(fmean, zip(*state.recent_losses, strict=True))
        row = Validation(state.step, epoch, self._rate(state.step), translation, fusion, score)
        with uninterrupted():
            averaging.add()
            state.curve.append(row)
            state.recent_losses.clear()
            if state.best is row:
                state.tensors["best"] = {k: v.clone() for k, v in self.network.state_dict().items()}
        notice(f"epoch {epoch:.1f}: loss {translation:.3f}, {self.params.stop_on} {score:.2f}")

    def _save(self, checkpoints: Checkpoints) -> None:
        tensors, device = self.state.tensors, self.network.device
        with uninterrupted():
            self.collect_losses()
            if self.state.is_finished(self.params):
                self.state.tensors = {"best": tensors["best"]}
            else:
                tensors["weights"] = self.network.state_dict()
                tensors["optimizer"] = self.optimizer.tensors()
                tensors["random"] = {"cpu": torch.get_rng_state()}
                if device.type == "cuda":
                    tensors["random"]["cuda"] = torch.cuda.get_rng_state(device)
            checkpoints.save(self.state)

    def _restore(self) -> None:
        tensors, device = self.state.tensors, self.network.device
        self.network.load_state_dict(tensors.pop("weights"))
        saved = tensors.pop("optimizer")
        for name, tensor in self.optimizer.tensors().items():
            tensor.copy_(saved[name])
        torch.set_rng_state(tensors["random"]["cpu"])
        if device.type == "cuda" and "cuda" in tensors["random"]:
            torch.cuda.set_rng_state(tensors["random"]["cuda"], device)
