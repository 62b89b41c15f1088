"""All that a training has to remember, and how it goes on from a checkpoint or a finished model."""

import csv
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, astuple, dataclass, field, fields
from pathlib import Path

import safetensors
import safetensors.torch
from torch import Tensor

from simmt.common.atomic import atomic_file
from simmt.common.errors import InputError
from simmt.model.folder import CONFIG, WEIGHTS
from simmt.model.network import Network
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.training import Train
from simmt.pipeline.runtime.cache import WorkCache
from simmt.pipeline.runtime.watch import Watch

SAVING_SHARE = 0.05  # of the time, at most, where the disk is slow


@dataclass(frozen=True)
class Validation:
    """One row of a model's training curve. The losses are means since the row before."""

    step: int
    epoch: float
    lr: float
    translation_loss: float
    fusion_loss: float
    score: float


@dataclass
class State:
    """The learning rate and the order of the data follow from `step`."""

    planned_steps: int
    step: int = 0
    curve: list[Validation] = field(default_factory=list)
    recent_losses: list[tuple[float, float]] = field(default_factory=list)  # not yet in the curve
    # "best" weights; and while unfinished, "weights", "optimizer" and "random".
    tensors: dict[str, dict[str, Tensor]] = field(default_factory=dict)

    @property
    def best(self) -> Validation:
        """Of equals, the one trained longer."""
        return max(reversed(self.curve), key=lambda row: row.score)

    def is_finished(self, params: Train) -> bool:
        if self.recent_losses or not self.curve:
            return False
        scores = [row.score for row in self.curve]
        since_better = len(scores) - 1 - scores.index(max(scores))
        # Stopping early would skip a risk phase.
        stops_early = not params.risk and since_better >= params.patience
        return self.step >= self.planned_steps or stops_early


class Averaging:
    """Ends a run on the mean of the weights at its last few validations.

    The sum so far is part of the state, so a stopped run keeps it.
    """

    def __init__(self, network: Network, state: State, count: int, period: int) -> None:
        self.network, self.state = network, state
        earlier = (state.planned_steps - 1) // period  # validations before the last
        self.count = min(count, earlier + 1)
        self.first_step = (earlier - self.count + 2) * period

    def add(self) -> None:
        """Call this once a validation."""
        if self.count > 1 and self.first_step <= self.state.step < self.state.planned_steps:
            sums = self.state.tensors.setdefault("sum", {})
            for name, each in self.network.named_parameters():
                sums[name] = sums.get(name, 0) + each.detach().cpu()

    @contextmanager
    def weights_to_validate(self) -> Iterator[None]:
        """The mean at the last step, and the network's own before it."""
        if self.count == 1 or self.state.step < self.state.planned_steps:
            yield
            return
        current = {name: each.clone() for name, each in self.network.state_dict().items()}
        sums = self.state.tensors["sum"]
        means = {name: (total + current[name].cpu()) / self.count for name, total in sums.items()}
        try:
            self.network.load_state_dict(current | means)
            yield
        finally:  # a stop in this validation must save the weights that training left
            self.network.load_state_dict(current)


class Checkpoints:
    """Saves a run about every `seconds`, unless an input under `watch` has been edited."""

    def __init__(self, path: Path, watch: Watch, seconds: int) -> None:
        self.path, self._watch, self._seconds = path, watch, seconds
        self._due = time.monotonic() + seconds

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, state: State) -> None:
        self._watch.check()
        start = time.monotonic()
        tensors = {
            f"{group}/{name}": tensor.cpu()
            for group, members in state.tensors.items()
            for name, tensor in members.items()
        }
        about = vars(state) | {"curve": [*map(asdict, state.curve)], "tensors": {}}
        with atomic_file(self.path) as partial, partial.open("wb") as file:
            file.write(safetensors.torch.save(tensors, {"state": json.dumps(about)}))
            file.flush()
            os.fsync(file.fileno())  # the only other copy is about to be replaced
        self._due = start + max(self._seconds, (time.monotonic() - start) / SAVING_SHARE)


def read_state(path: Path) -> State:
    try:
        with safetensors.safe_open(path, "pt") as file:
            about = json.loads(file.metadata()["state"])
            state = State(**about | {"curve": [Validation(**row) for row in about["curve"]]})
            for key in file.keys():  # noqa: SIM118
                group, _, name = key.partition("/")
                state.tensors.setdefault(group, {})[name] = file.get_tensor(key).clone()
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"The checkpoint {path} is damaged ({error}). "
            "Delete it to train this model from the start."
        ) from None
    return state


def write_curve(path: Path, curve: list[Validation]) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(column.name for column in fields(Validation))
        table.writerows(map(astuple, curve))


def finished_state(cache: WorkCache, out: Path, work_key: str) -> State | None:
    """From the model that `out` replaces, which may have been pulled without its checkpoint."""
    try:
        training = json.loads(cache.last_output(out, CONFIG).read_bytes())["training"]
        if training.get("work_key") != work_key:
            return None
        _, *rows = csv.reader(cache.last_output(out, paths.CURVE_FILE).read_text().splitlines())
        curve = [Validation(int(step), *map(float, rest)) for step, *rest in rows]
        weights = safetensors.torch.load(cache.last_output(out, WEIGHTS).read_bytes())
    except (OSError, ValueError, safetensors.SafetensorError):
        return None
    return State(training["planned_steps"], curve[-1].step, curve, tensors={"best": weights})
