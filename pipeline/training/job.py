"""Training one model, from the workspace's files to its folder."""

import random
from dataclasses import asdict, replace
from pathlib import Path

import safetensors.torch
import torch

from simmt.common.atomic import atomic_folder, write_text
from simmt.common.options import recorded_fields
from simmt.common.plugins import plugin_digests
from simmt.features.store import FeatureStore
from simmt.model.folder import Model, write_model
from simmt.model.provenance import check_same_detector
from simmt.pipeline.common import machine, paths, role
from simmt.pipeline.common.console import notice
from simmt.pipeline.common.watch import Watch
from simmt.pipeline.runtime.code import code_keys
from simmt.pipeline.training.batches import TrainingData
from simmt.pipeline.training.budget import plan_steps
from simmt.pipeline.training.earlier import earlier_state, write_curve
from simmt.pipeline.training.material import ValSet, training_data
from simmt.pipeline.training.params import System, check_reading
from simmt.pipeline.training.state import State, StateFile
from simmt.pipeline.training.trainer import Trainer
from simmt.pipeline.workcache.keys import content_key

CALIBRATION_SENTENCES = 256


def train_model(
    model: Model,
    system: System,
    features: str | None,
    seed: int,
    out: Path,
    has_new_fusion: bool = True,
) -> None:
    """Train `model`, new or not, and save it as the folder `out`."""
    network, name = model.network, out.name
    network.config = replace(network.config, history=system.history)
    check_reading(network.config.shape, system, name)
    if features and model.features:
        store = FeatureStore(paths.store(features, "detected"))
        check_same_detector(model.features, store.provenance, f"The parent of {name}", features)
    watch = Watch([paths.FEATURES / features] if features else [])
    data, validation = training_data(model, system, features), ValSet(model, system, features)
    key = work_key(model, system, seed, data, validation, has_new_fusion)
    file = StateFile(machine.work_folder() / "training" / f"{key}.safetensors", watch)
    if data.regions and has_new_fusion:
        rows = [row for row, image in enumerate(data.regions.images) if image]
        sample = random.Random(seed).sample(rows, min(len(rows), CALIBRATION_SENTENCES))
        network.fusion.calibrate(data.region_batch(sample).to(network.device))

    label = f"{model.target_lang}/{name}"
    if state := file.load() or earlier_state(out, key):
        notice(f"{label}: {state.step:,} steps on these inputs are done already.")
    if not (state and state.is_finished(system.train.patience_in_force)):
        role.check_may_compute(f"the finished training of {label}")
    state = state or State(plan_steps(network, system, data, validation.score))
    torch.manual_seed(seed)
    trainer = Trainer(network, data.vocabularies, system, state)
    trainer.fit(data, validation.score, seed, file, label)
    if role.job_shard():
        return
    model.training = {
        "seed": seed,
        "regime": system.regime,
        "history": system.history,
        "mask": system.mask,
        "extra_text": system.extra_text,
        **recorded_fields(system.supervision),
        "params": recorded_fields(system.train),
        "sentences": len(data.sources),
        "planned_steps": state.planned_steps,
        "best": asdict(state.best),
        "work_key": key,
        "parent": model.training or None,
    }
    with atomic_folder(out) as folder:
        write_model(model, folder)
        write_curve(folder / paths.CURVE_FILE, state.curve)


def leave_out(out: Path) -> None:
    """DVC crosses every system with every feature set, and wants an output of each."""
    with atomic_folder(out) as folder:
        write_text(folder / "left-out.txt", "This system's `features` do not list this set.\n")


def work_key(
    model: Model,
    system: System,
    seed: int,
    data: TrainingData,
    validation: ValSet,
    has_new_fusion: bool,
) -> str:
    """A digest of all that decides the result, so no run goes on from other inputs' work."""
    # The seed stands for new weights, whose last bits may differ between a cluster's CPUs.
    inherited = model.network.state_dict() if model.training else {}
    new = ("fusion.",) if has_new_fusion else ()
    weights = {name: each.cpu() for name, each in inherited.items() if not name.startswith(new)}
    return content_key(
        [
            code_keys("weights")[0],
            plugin_digests([model.network.config.fusion, system.train.losses]),
        ],
        safetensors.torch.save(weights),
        [recorded_fields(model.network.config), model.target_lang, seed],
        [vocabulary.lines() for vocabulary in data.vocabularies],
        [recorded_fields(system.train), recorded_fields(system.supervision), system.regime],
        [data.key(), validation.key()],
    )
