"""Recipes that tune T5, add text or describe, from `simmt init` to the report, on drawn scenes."""

import pytest

from simmt.pipeline.evaluation.tables import read_table
from tests.workspaces import Workspace, stages_in

SETTINGS = (
    "demo.scenes={train: 40, val: 5, test: 5, descriptions: 5}",
    *("demo.train=[]", "features.butd={detector: noise, regions: 3, width: 8}", "model.width=16"),
)
TEACHING = (
    "--set 'teachers.plain={regime: multi-path}' --set 'evaluate.also=[plain]' "
    "--set 'added_text.distilled={text: captions, teacher: plain, beam: 2}' "
    "--set 'added_text.monotonic={text: train, teacher: plain, policy: wait-3}' "
    "--set 'pretrained.base.extra_text=[distilled, monotonic]'"
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "options", "systems"),
    [
        ("best", "--langs de", {"nmt", "mmt-overlap"}),
        ("fast", f"--langs de,fr {TEACHING}", {"nmt", "mmt-overlap", "plain"}),
        ("fast", f"--langs de --text-only {TEACHING}", {"nmt", "plain"}),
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
