"""A model's training curve, and taking up a finished model whose inputs have not changed."""

import csv
import json
from dataclasses import astuple, fields
from pathlib import Path

import safetensors
import safetensors.torch

from simmt.model.folder import CONFIG, WEIGHTS
from simmt.pipeline.common import paths
from simmt.pipeline.common.recorded import earlier_file
from simmt.pipeline.training.state import State, Validation


def write_curve(path: Path, curve: list[Validation]) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(column.name for column in fields(Validation))
        table.writerows(map(astuple, curve))


def earlier_state(out: Path, work_key: str) -> State | None:
    """From the model that `out` replaces, which may have been pulled without its checkpoint."""
    try:
        training = json.loads(earlier_file(out, CONFIG).read_bytes())["training"]
        if training.get("work_key") != work_key:
            return None
        _, *rows = csv.reader(earlier_file(out, paths.CURVE_FILE).read_text().splitlines())
        curve = [Validation(int(step), *map(float, rest)) for step, *rest in rows]
        weights = safetensors.torch.load(earlier_file(out, WEIGHTS).read_bytes())
    except (OSError, ValueError, safetensors.SafetensorError):
        return None
    return State(training["planned_steps"], curve[-1].step, curve, tensors={"best": weights})
