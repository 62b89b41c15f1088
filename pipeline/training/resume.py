"""Saving a run, and going on from a checkpoint or from a finished model."""

import csv
import json
import os
import time
from dataclasses import asdict, astuple, fields
from pathlib import Path

import safetensors
import safetensors.torch

from simmt.common.atomic import atomic_file
from simmt.common.errors import InputError
from simmt.model.folder import CONFIG, WEIGHTS
from simmt.pipeline.plan import paths
from simmt.pipeline.runtime.cache import WorkCache
from simmt.pipeline.runtime.watch import Watch
from simmt.pipeline.training.state import State, Validation

SAVING_SHARE = 0.05  # of the time, at most, where the disk is slow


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
