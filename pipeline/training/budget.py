"""How many steps to train for."""

import copy
import json
import platform
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from pydantic import BaseModel, NonNegativeFloat, PositiveFloat

from simmt.common.atomic import write_text_once
from simmt.common.console import notice
from simmt.common.hardware import product_type
from simmt.common.options import later_fields, recorded_fields
from simmt.common.plugins import plugin_digests
from simmt.model.network import Network
from simmt.pipeline.plan.training import Recipe
from simmt.pipeline.runtime.cache import WorkCache, content_key
from simmt.pipeline.runtime.code import code_keys
from simmt.pipeline.training.batches import Batch, TrainingData
from simmt.pipeline.training.optimizer import steps_before_risk
from simmt.pipeline.training.state import State
from simmt.pipeline.training.trainer import Trainer

FEWEST_STEPS = 9
LONG_PLAN = 10**6  # steps; it keeps the rate small
TIMED_SHARE, MOST_SECONDS = 0.04, 60  # of the budget; a machine's speed wanders

Validate = Callable[[], float]


class Pace(BaseModel, allow_inf_nan=False):
    step: PositiveFloat
    validation: NonNegativeFloat


def plan_steps(
    network: Network, recipe: Recipe, data: TrainingData, validate: Validate, cache: WorkCache
) -> int:
    """The first limit to be reached of `epochs`, `steps` and `minutes`."""
    params, steps_an_epoch = recipe.train, data.steps_an_epoch()
    steps = params.epochs * steps_an_epoch
    steps = min(steps, params.steps or steps)
    if params.minutes is None:
        return steps
    pace = _recorded_pace(network, recipe, data, validate, cache)
    a_step = pace["step"] + pace["validation"] / (steps_an_epoch * params.validate_every)
    affordable = max(1, int((60 * params.minutes - pace["validation"]) / a_step))
    notice(f"{params.minutes:g} minutes are {affordable:,} steps on this machine.")
    return min(steps, affordable)


def _recorded_pace(
    network: Network, recipe: Recipe, data: TrainingData, validate: Validate, cache: WorkCache
) -> dict[str, float]:
    """Seconds a step and a validation. Measured once, so that reruns and seeds train alike."""
    params, supervision, device = recipe.train, recipe.supervision, network.device
    plugins = plugin_digests([network.config.fusion, params.losses], cache.workspace)
    inputs = (
        [recorded_fields(network.config), plugins],
        params.model_dump(
            include={"optimizer", "losses", "batch_size", "batch_unit", "validate_on", "stop_on"}
        ),
        params.risk and params.risk.model_dump(include={"share", "samples"}),
        "tf32" if params.precision == "tf32" else str(product_type(params.precision, device)),
        [recipe.regime, supervision.regions, len(data.sources), len(data.repeats)],
        [supervision.beta > 0, data.regions.extent() if data.regions else None],
        [platform.machine(), device.type, torch.get_num_threads()],
        # Any newer setting may change the pace, once it is used. Repeats are counted above.
        *(name for name in later_fields(params) if name != "repeat_train"),
    )

    def read(record: Path) -> dict[str, float]:
        return Pace.model_validate_json(record.read_bytes()).model_dump()

    def measure(record: Path, _: object) -> dict[str, float]:
        # Jobs for other seeds may be measuring too.
        write_text_once(record, json.dumps(_measure_pace(network, recipe, data, validate)))
        return read(record)

    keys = [content_key(code, *inputs) for code in code_keys("pace")]
    pieces = {key: f"pace/{key}.json" for key in keys}
    what = "the pace of training"
    return cache.obtain(what, pieces, read, measure).value


def _measure_pace(
    network: Network, recipe: Recipe, data: TrainingData, validate: Validate
) -> dict[str, float]:
    batches = data.batches(seed=0)
    seconds = min(MOST_SECONDS, TIMED_SHARE * 60 * (recipe.train.minutes or 0))
    before = steps_before_risk(recipe.train, LONG_PLAN)
    a_step = 0.0
    for first, last in ((0, before), (before, LONG_PLAN)):
        if share := (last - first) / LONG_PLAN:
            state = State(LONG_PLAN, step=first)
            trainer = Trainer(copy.deepcopy(network), recipe, data, state)
            a_step += share * _seconds_a_step(trainer, batches, share * seconds)
    trained = time.perf_counter()
    # An untrained network writes up to the length limit, so this errs on the long side.
    network.eval()
    validate()
    return {"step": a_step, "validation": time.perf_counter() - trained}


def _seconds_a_step(trainer: Trainer, batches: Iterator[Batch], seconds: float) -> float:
    """From the first round that sets nothing up. The very first claims memory, so never counts."""
    is_warm = False
    while True:
        start, steps, slow_steps = time.perf_counter(), 0, trainer.slow_steps
        while steps < FEWEST_STEPS or time.perf_counter() - start < seconds / 2:
            trainer.update(next(batches))
            steps += 1
        trainer.collect_losses()  # a GPU may still be at work
        if is_warm and trainer.slow_steps == slow_steps:
            return (time.perf_counter() - start) / steps
        is_warm = True
