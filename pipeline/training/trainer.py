"""The training loop."""

from collections.abc import Callable
from contextlib import closing, nullcontext
from statistics import fmean

import torch

from simmt.common.console import notice, progress
from simmt.common.signals import uninterrupted
from simmt.model.network import Network
from simmt.pipeline.training.averaging import Averaging
from simmt.pipeline.training.batches import Batch, TrainingData
from simmt.pipeline.training.losses import losses
from simmt.pipeline.training.optimizer import (
    Optimizer,
    in_risk_phase,
    learning_rate,
    product_type,
    steps_before_risk,
)
from simmt.pipeline.training.resume import Checkpoints
from simmt.pipeline.training.risk import Risk
from simmt.pipeline.training.settings import Settings
from simmt.pipeline.training.state import State, Validation


class Trainer:
    """Takes steps on the batches of `data`, whose regime decides how much source they show."""

    def __init__(
        self, network: Network, settings: Settings, data: TrainingData, state: State, seed: int = 0
    ) -> None:
        """`state` is new, or that of a stopped run, which then goes on as if it never stopped."""
        torch.manual_seed(seed)
        self.network, self.data, self.state, self.seed = network, data, state, seed
        self.params, self.supervision = settings.train, settings.supervision
        self.plugin_losses = settings.plugin_losses
        self.dtype = product_type(self.params.precision, network.device)
        self.risk: Risk | None = None  # until that phase
        self.optimizer = Optimizer(network, self.params, self.dtype)
        self._begin_risk_if_due()
        if "weights" in state.tensors:
            self._restore()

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
            with (
                nullcontext()
                if self.dtype == torch.float32
                else torch.autocast(self.network.device.type, self.dtype)
            ):
                translation, fusion, further = losses(
                    self.network, batch, self.params.label_smoothing, self.plugin_losses
                )
                objective = (
                    self.risk.loss(self.network, batch, translation) if self.risk else translation
                )
            loss = self.supervision.alpha * objective + self.supervision.beta * fusion
            self.optimizer.step(loss + further, self._rate(self.state.step + 1))
            self.state.step += 1
            self.state.recent_losses.append((translation.item(), fusion.item()))
            self._begin_risk_if_due()

    def _begin_risk_if_due(self) -> None:
        is_due = self.state.step >= steps_before_risk(self.params, self.state.planned_steps)
        if self.params.risk and is_due and not self.risk:
            self.risk = Risk(self.params.risk, self.data.regime, self.data.vocabularies)
            self.optimizer = Optimizer(self.network, in_risk_phase(self.params), self.dtype)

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
            if is_due and state.recent_losses:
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
