import pytest

from simmt.pipeline.cluster.graph import Stage
from simmt.pipeline.cluster.splitting import STAGES_PACKAGE, Splitting
from simmt.pipeline.workspace.preset import Preset
from simmt.pipeline.workspace.schema import validate


@pytest.mark.parametrize(
    ("call", "jobs"),
    [
        ("detected_features pool", 4),
        ("gold_features pool", 0),
        ("gold_features detr", 4),
        ("pretrain base de", 1),
        ("pretrain theirs de", 0),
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
    stage = Stage(call, f"python -m {STAGES_PACKAGE}{call}", frozenset())
    assert len(Splitting(4, 1, validate(preset.values)).jobs(stage)) == jobs
