"""`simmt repro` on this machine's cores gives what `dvc repro` gives."""

import os
import shutil
import signal

import pytest

from tests.jobs import CHECKPOINT, OFTEN, TUNED, forget, jobs_in, log_of, resumed_step, saved_step
from tests.workspaces import FEATURES, IMAGE_SYSTEMS, NMT, go_on

REPRO = "simmt repro --local --gpus 0 --jobs 2"


@pytest.mark.long
def test_a_whole_run_equals_a_serial_one(unstarted, finished, tmp_path):
    workspace = unstarted.copy_to(tmp_path)
    output = workspace.run(REPRO)
    assert workspace.outputs() == finished.outputs()
    assert workspace.stale() == set()
    started = [stage for stage, _ in jobs_in(output)]
    assert sorted(started) == sorted([NMT, *IMAGE_SYSTEMS, *2 * [*FEATURES, "evaluate@de"]])
    assert "36 images extracted, 0 reused" in log_of(workspace, output, "detected_features@butd")
    assert "0 images extracted" in log_of(workspace, output, "gold_features@butd-entities")


@pytest.mark.long
def test_ctrl_c_and_a_failed_job_lose_nothing(workspace, finished):
    forget(workspace, NMT, TUNED)
    with workspace.paused_at(CHECKPOINT, f"exec {REPRO} {NMT}", **OFTEN) as process:
        assert "Another `simmt repro` is running" in workspace.run(f"! {REPRO}")
        os.killpg(process.pid, signal.SIGINT)
        output = go_on(process)
    assert process.returncode == 130 and "Traceback" not in output
    saved = saved_step(log_of(workspace, output))

    (checkpoint,) = workspace.folder.glob(CHECKPOINT)
    whole = checkpoint.read_bytes()
    checkpoint.write_bytes(whole[:100])
    output = workspace.run(f"! {REPRO}")
    assert f"{NMT} failed (exit status 1). Its log is {dict(jobs_in(output))[NMT]}" in output
    assert "is damaged" in output and "Not run for that reason: evaluate@de, report." in output
    assert f"{TUNED}: done" in output

    checkpoint.write_bytes(whole)
    output = workspace.run(REPRO)
    assert [stage for stage, _ in jobs_in(output)] == [NMT]
    assert resumed_step(log_of(workspace, output)) == saved < 150
    assert workspace.outputs() == finished.outputs()


def test_a_dry_run_tells_jobs_from_what_dvc_can_restore(workspace):
    shutil.rmtree(workspace.folder / "results/models/de/nmt-1")
    workspace.edit("params.yaml", "lr: 0.0005", "lr: 0.0006")
    lock = (workspace.folder / "dvc.lock").read_bytes()
    *stages, current, total = workspace.run(
        f"{REPRO} --shards 9 --dry-run 2>/dev/null"
    ).splitlines()
    cost = "up to 20 steps, about 3 MB of disk, about 1 min"
    assert set(stages) == {
        "plugins: here",
        f"{NMT}: from DVC's cache",
        f"{TUNED}: 1 job; {cost}",
        "evaluate@de: 3 jobs",
        "report: here, if its inputs change",
    }
    assert current == "Stages that are up to date: 8." and total.endswith(f": {cost}.")
    assert (workspace.folder / "dvc.lock").read_bytes() == lock
    assert not (workspace.folder / ".work/jobs").exists()


def test_a_dry_run_counts_the_images_that_are_new(workspace, unstarted):
    (images := workspace.folder / "data/images").unlink()
    for source in ("inputs/images", "late"):
        shutil.copytree(unstarted.root / source, images, dirs_exist_ok=True)
    said = workspace.run(f"{REPRO} --dry-run detected_features")
    assert "2 jobs; up to 3 images, 72 images extracted before, about " in said
