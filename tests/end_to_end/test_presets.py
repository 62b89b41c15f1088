"""The presets that add text or describe, from `simmt init` to the report, on a few drawn scenes."""

import pytest

from simmt.pipeline.evaluation.tables import read_table
from tests.workspaces import Workspace, stages_in

SETTINGS = (
    "demo.scenes={train: 40, val: 5, test: 5, descriptions: 5}",
    *("demo.train=[]", "features.butd={detector: noise, regions: 3, width: 8}", "model.width=16"),
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "options", "systems"),
    [
        ("best", "--langs de,fr", {"nmt", "mmt-overlap"}),
        ("best", "--langs de --text-only", {"nmt"}),
        ("describe", "", {"baseline", "cmu", "cuni", "ours", "constant", "nearest-image", "human"}),
    ],
)
def test_it_runs_to_the_report_and_then_has_nothing_to_do(tmp_path, preset, options, systems):
    workspace = Workspace(tmp_path)
    settings = [each for each in SETTINGS if not ("text-only" in options and "features" in each)]
    workspace.run(
        f"simmt init study --preset {preset} --demo-data --trial 0.1 {options} "
        + " ".join(f"--set '{setting}'" for setting in settings),
        cwd=tmp_path,
    )
    workspace.run("simmt check")
    # As parallel jobs, which is also how a cluster runs them.
    workspace.run("simmt repro --local --jobs 2")
    assert systems <= set(read_table(workspace.folder / "results/scores.csv").system)
    assert (workspace.folder / "results/report.html").exists()
    assert stages_in(workspace.run("dvc repro")) == set()
