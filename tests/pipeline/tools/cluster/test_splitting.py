from pathlib import Path

import pytest

from simmt.pipeline.systems import read_plan
from simmt.pipeline.tools.cluster.coordinator import Splitting
from simmt.pipeline.tools.cluster.graph import Stage
from simmt.pipeline.workspace.preset import Preset


@pytest.mark.parametrize(
    ("call", "jobs"),
    [
        ("detected_features pool", 4),
        ("gold_features pool", 0),
        ("gold_features detr", 4),
        ("train pretrained base de", 1),
        ("train pretrained theirs de", 0),
        ("train models nmt de 1 2>nmt.log", 1),
        ("evaluate de | tee de.log", 4),
        ("train models mmt-sup de 1 detr", 1),
        ("train models mmt-sup de 1 pool", 0),
        ("train models mmt-sup-ft de 1 pool", 0),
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
    assert len(Splitting(read_plan(Path(), preset.values), 4).jobs(stage)) == jobs


@pytest.mark.parametrize(
    ("preset", "call", "is_small"),
    [
        ("demo", "train models mmt de 1 butd", True),
        ("fast", "train models mmt de 1 detr", True),
        ("fast", "train pretrained base de", False),  # its budget is in minutes
        ("fast", "evaluate de", False),
        ("paper", "train models nmt de 1", False),
        ("paper", "train models mmt-sup-ft de 1 butd", False),
    ],
)
def test_only_the_training_of_a_small_model_shares_a_gpu(preset, call, is_small):
    stage = Stage(call, f"python -m simmt.pipeline.stages.{call}", frozenset())
    assert (
        Splitting(read_plan(Path(), Preset(preset).values), 4).jobs(stage)[0].is_small == is_small
    )
