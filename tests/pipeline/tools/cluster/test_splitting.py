from pathlib import Path

import pytest

from simmt.pipeline.plan import Plan
from simmt.pipeline.tools.cluster.coordinator import Splitting
from simmt.pipeline.tools.cluster.graph import Stage
from simmt.pipeline.workspace.preset import Preset


@pytest.mark.parametrize(
    ("call", "jobs"),
    [
        ("detected_features pool", 4),
        ("gold_features pool", 0),
        ("gold_features detr", 4),
        ("pretrain base de", 1),
        ("pretrain theirs de", 0),
        ("train_text nmt de 1 2>nmt.log", 1),
        ("evaluate de | tee de.log", 4),
        ("train_image mmt-sup detr de 1", 1),
        ("train_image mmt-sup pool de 1", 0),
        ("fine_tune mmt sup-ft pool de 1", 0),
    ],
)
def test_a_stage_with_nothing_to_compute_gets_no_job(call, jobs):
    preset = Preset("fast")
    preset.set("features.pool={detector: encoder, output: pooled}")
    preset.set("pretrained.theirs={folder: data/pretrained/theirs}")
    for system in (
        "image_systems.mmt-sup",
        "image_systems.mmt-overlap",
        "fine_tune.recipes.sup-ft",
    ):
        preset.set(f"{system}.features=[detr]")
    stage = Stage(call, f"python -m simmt.pipeline.stages.{call}", frozenset())
    assert len(Splitting(Plan(preset.values, Path()), 4).jobs(stage)) == jobs


@pytest.mark.parametrize(
    ("preset", "call", "is_small"),
    [
        ("demo", "train_image mmt butd de 1", True),
        ("fast", "train_image mmt detr de 1", False),  # its budget is in minutes
        ("fast", "evaluate de", False),
        ("paper", "train_text nmt de 1", False),
        ("paper", "fine_tune mmt sup-ft butd de 1", False),
    ],
)
def test_only_the_training_of_a_small_model_shares_a_gpu(preset, call, is_small):
    stage = Stage(call, f"python -m simmt.pipeline.stages.{call}", frozenset())
    assert Splitting(Plan(Preset(preset).values, Path()), 4).jobs(stage)[0].is_small == is_small
