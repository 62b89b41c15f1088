"""How many steps to train for."""

import copy
import json
import platform
import time
from collections.abc import Callable, Iterator

import torch

from simmt.common.atomic import write_text_once
from simmt.common.options import recorded_fields
from simmt.common.plugins import plugin_digests
from simmt.model.network import Network
from simmt.pipeline.common import machine
from simmt.pipeline.common.console import notice
from simmt.pipeline.runtime.code import code_keys
from simmt.pipeline.training.batches import Batch, TrainingData
from simmt.pipeline.training.params import System
from simmt.pipeline.training.precision import product_type
from simmt.pipeline.training.schedule import steps_before_risk
from simmt.pipeline.training.state import State
from simmt.pipeline.training.trainer import Trainer
from simmt.pipeline.workcache.keys import content_key

FEWEST_STEPS = 9
LONG_PLAN = 10**6  # steps; it keeps the rate small
TIMED_SHARE, MOST_SECONDS = 0.04, 60  # of the budget; a machine's speed wanders


def plan_steps(
    network: Network, system: System, data: TrainingData, validate: Callable[[], float]
) -> int:
    """The first limit to be reached of `epochs`, `steps` and `minutes`."""
    params, steps_an_epoch = system.train, data.steps_an_epoch()
    steps = params.epochs * steps_an_epoch
    steps = min(steps, params.steps or steps)
    if params.minutes is None:
        return steps
    pace = _recorded_pace(network, system, data, validate)
    a_step = pace["step"] + pace["validation"] / (steps_an_epoch * params.validate_every)
    affordable = max(1, int((60 * params.minutes - pace["validation"]) / a_step))
    notice(f"{params.minutes:g} minutes are {affordable:,} steps on this machine.")
    return min(steps, affordable)


def _recorded_pace(
    network: Network, system: System, data: TrainingData, validate: Callable[[], float]
) -> dict[str, float]:
    """Seconds a step and a validation. Measured once, so that reruns and seeds train alike."""
    key = content_key(
        code_keys("pace")[0],
        [
            recorded_fields(network.config),
            plugin_digests([network.config.fusion, system.train.losses]),
        ],
        system.train.model_dump(
            include={"optimizer", "losses", "batch_size", "batch_unit", "validate_on", "stop_on"}
        ),
        system.train.risk and system.train.risk.model_dump(include={"share", "samples"}),
        str(product_type(system.train.precision, network.device)),
        [system.regime, system.supervision.regions, len(data.sources), len(data.repeats)],
        [system.supervision.beta > 0, data.regions.extent() if data.regions else None],
        [platform.machine(), str(network.device), torch.get_num_threads()],
    )
    record = machine.work_folder() / "pace" / f"{key}.json"
    if not record.exists():
        # Jobs for other seeds may be measuring too.
        write_text_once(record, json.dumps(_measure_pace(network, system, data, validate)))
    return dict(json.loads(record.read_text()))


def _measure_pace(
    network: Network, system: System, data: TrainingData, validate: Callable[[], float]
) -> dict[str, float]:
    batches = data.batches(seed=0)
    seconds = min(MOST_SECONDS, TIMED_SHARE * 60 * (system.train.minutes or 0))
    before = steps_before_risk(system.train, LONG_PLAN)
    a_step = 0.0
    for first, last in ((0, before), (before, LONG_PLAN)):
        if share := (last - first) / LONG_PLAN:
            state = State(LONG_PLAN, step=first)
            trainer = Trainer(copy.deepcopy(network), data.vocabularies, system, state)
            a_step += share * _seconds_a_step(trainer, batches, share * seconds)
    trained = time.perf_counter()
    # An untrained network writes up to the length limit, so this errs on the long side.
    network.eval()
    validate()
    return {"step": a_step, "validation": time.perf_counter() - trained}


def _seconds_a_step(trainer: Trainer, batches: Iterator[Batch], seconds: float) -> float:
    for _ in range(2):  # the first half is slow, while memory is claimed, and does not count
        start, steps = time.perf_counter(), 0
        while steps < FEWEST_STEPS or time.perf_counter() - start < seconds / 2:
            trainer.update(next(batches))
            steps += 1
    return (time.perf_counter() - start) / steps
