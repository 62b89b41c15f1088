"""All that a training run has to remember, and its file in the work cache."""

import json
import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors
import safetensors.torch
from torch import Tensor

from simmt.common.atomic import atomic_file
from simmt.common.errors import InputError
from simmt.pipeline.common import machine
from simmt.pipeline.common.watch import Watch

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

    def is_finished(self, patience: float) -> bool:
        if self.recent_losses or not self.curve:
            return False
        scores = [row.score for row in self.curve]
        since_better = len(scores) - 1 - scores.index(max(scores))
        return self.step >= self.planned_steps or since_better >= patience


class StateFile:
    """`watch` covers the inputs that training reads as it goes, after they were hashed."""

    def __init__(self, path: Path, watch: Watch) -> None:
        self.path = path
        self._watch = watch
        self._seconds = machine.checkpoint_seconds()
        self._due = time.monotonic() + self._seconds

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

    def load(self) -> State | None:
        if not self.path.exists():
            return None
        try:
            with safetensors.safe_open(self.path, "pt") as file:
                about = json.loads(file.metadata()["state"])
                state = State(**about | {"curve": [Validation(**row) for row in about["curve"]]})
                for key in file.keys():  # noqa: SIM118
                    group, _, name = key.partition("/")
                    state.tensors.setdefault(group, {})[name] = file.get_tensor(key).clone()
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"The checkpoint {self.path} is damaged ({error}). "
                "Delete it to train this model from the start."
            ) from None
        return state
