"""`simmt repro` on a real SLURM. README.md says what to install."""

import json
import os
import re
import shutil
import signal
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pytest

from tests import slurm
from tests.jobs import CHECKPOINT, OFTEN, TUNED, forget, jobs_in, log_of, resumed_step, saved_step
from tests.slurm import wait_until
from tests.workspaces import FEATURES, IMAGE_SYSTEMS, NMT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not slurm.is_installed(), reason="needs SLURM's daemons and munge"),
]


@pytest.fixture(scope="module")
def daemons():
    # pytest's own folders can be too deep for a socket's name.
    with tempfile.TemporaryDirectory() as folder, slurm.running_cluster(Path(folder)) as cluster:
        yield cluster


@pytest.fixture
def cluster(daemons):
    yield daemons
    daemons.clear()


@pytest.fixture
def workspace(workspace):
    """SLURM must own the processes of its jobs."""
    return replace(workspace, is_warm=False)


@contextmanager
def midway(workspace, cluster, options=""):
    """Yields `simmt repro` and the id of its only job, once that has trained a few steps."""
    process = workspace.start(f"exec simmt repro {options}", **cluster.variables, **OFTEN)
    try:
        wait_until(lambda: any(workspace.folder.glob(CHECKPOINT)) or process.poll() is not None)
        assert process.poll() is None, process.stdout.read()
        (job,) = cluster.queue()
        yield process, job
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def end_of(process):
    output = process.communicate(timeout=600)[0]
    assert "Traceback" not in output
    return output


def test_a_whole_run_equals_a_serial_one(unstarted, finished, cluster, tmp_path):
    (root := tmp_path / "a b'c $(d)").mkdir()
    workspace = replace(unstarted.copy_to(root), is_warm=False)
    options = "--shards 2 --partition main --time 30 --mem 1G --sbatch 'comment=a; \"b\" $c'"
    output = workspace.run(f"simmt repro {options}", **cluster.variables)
    assert workspace.outputs() == finished.outputs()
    assert workspace.stale() == set()
    started = [stage for stage, _ in jobs_in(output)]
    assert sorted(started) == sorted([NMT, *IMAGE_SYSTEMS, *2 * [*FEATURES, "evaluate@de"]])
    array, other = re.findall(r"Submitted evaluate@de shard \S+ as (\d+)_", output)
    assert array == other
    asked = cluster.call("squeue", "-h", "--states=all", f"--jobs={array}_0", "-o", "%l|%m|%k")
    assert asked.strip() == '30:00|1G|a; "b" $c'
    assert not any(workspace.folder.glob(".work/jobs/*/*.pkl"))
    assert not jobs_in(workspace.run("simmt repro", **cluster.variables))


@pytest.mark.parametrize("cause", ["requeue", "warning", "pre-emption"])
def test_a_job_that_is_requeued_midway_resumes(workspace, finished, cluster, cause):
    forget(workspace, NMT)
    with midway(workspace, cluster) as (process, job):
        if cause == "requeue":
            cluster.call("scontrol", "requeue", job)
        elif cause == "warning":
            cluster.call("scancel", "--batch", "--signal=USR2", job)
        else:
            cluster.call("sbatch", "-p", "urgent", "-c", "2", "-o", "/dev/null", "--wrap=true")
        output = end_of(process)
    assert process.returncode == 0, output
    assert len(jobs_in(output)) == 1
    log = log_of(workspace, output)
    assert "start 2" in log and resumed_step(log) == saved_step(log) < 150
    assert workspace.outputs() == finished.outputs()
    assert workspace.stale() == set()


def test_a_job_that_pre_emption_cancels_is_submitted_again(workspace, finished, cluster):
    forget(workspace, NMT)
    with midway(workspace, cluster, "--partition scavenge") as (process, _):
        cluster.call("sbatch", "-p", "urgent", "-c", "2", "-o", "/dev/null", "--wrap=true")
        output = end_of(process)
    assert process.returncode == 0 and "ended as PREEMPTED" in output, output
    first, second = ((workspace.folder / log).read_text() for _, log in jobs_in(output))
    assert resumed_step(second) == saved_step(first) < 150
    assert workspace.outputs() == finished.outputs()


def test_a_job_saves_and_requeues_before_its_time_limit(workspace, cluster):
    forget(workspace, NMT)
    workspace.edit("params.yaml", "steps: 150", "steps: 100000, epochs: 100000, patience: 100000")
    with midway(workspace, cluster, f"--time 1 {NMT}") as (process, job):
        (path,) = workspace.folder.glob(f".work/jobs/*/{job}_*")
        wait_until(lambda: "done already" in path.read_text())
        process.terminate()
        end_of(process)
    log = path.read_text()
    assert "time limit is near" in log and resumed_step(log) == saved_step(log)


def test_a_job_that_is_cancelled_midway_is_named_and_resumed(workspace, finished, cluster):
    forget(workspace, NMT)
    with midway(workspace, cluster) as (process, job):
        cluster.call("scancel", job)
        output = end_of(process)
    assert process.returncode == 1
    assert f"{NMT} failed (job {job}, CANCELLED). Its log is {jobs_in(output)[0][1]}" in output
    saved = saved_step(log_of(workspace, output))
    output = workspace.run("simmt repro", **cluster.variables)
    assert resumed_step(log_of(workspace, output)) == saved < 150
    assert workspace.outputs() == finished.outputs()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP], ids=["ctrl-c", "hang-up"])
def test_stopping_the_command_cancels_its_jobs(workspace, cluster, number):
    forget(workspace, NMT)
    with midway(workspace, cluster) as (process, job):
        os.killpg(process.pid, number)
        output = end_of(process)
    assert process.returncode > 128
    wait_until(lambda: not cluster.queue(), 30)
    assert "CANCELLED" in cluster.call("squeue", "--states=all", f"--jobs={job}", "-o", "%T")
    assert 0 < saved_step(log_of(workspace, output)) < 150


def test_the_jobs_of_a_killed_command_are_not_doubled(workspace, cluster):
    forget(workspace, NMT)
    with midway(workspace, cluster) as (process, job):
        cluster.call("scontrol", "requeuehold", job)
        process.kill()
    wait_until(lambda: "PENDING" in cluster.call("squeue", "-o", "%T"))
    assert "SLURM still has 1 of" in workspace.run("! simmt repro", **cluster.variables)
    assert cluster.queue() == [job]


def test_a_failed_job_blocks_only_what_needs_it(workspace, finished, cluster):
    config = json.loads((workspace.folder / "results/models/de/mmt-butd-1/config.json").read_text())
    (parent,) = IMAGE_SYSTEMS - {TUNED}
    forget(workspace, NMT, parent, TUNED)
    damaged = workspace.folder / f".work/training/{config['training']['work_key']}.safetensors"
    damaged.parent.mkdir()
    damaged.write_text("half")
    output = workspace.run("! simmt repro", **cluster.variables)
    assert f"FAILED). Its log is {dict(jobs_in(output))[parent]}" in output
    assert f"{parent} failed (job" in output and "is damaged" in output
    assert f"{NMT}: done" in output and f"Not run for that reason: {TUNED}, evaluate@de" in output
    damaged.unlink()
    output = workspace.run("simmt repro", **cluster.variables)
    assert [stage for stage, _ in jobs_in(output)] == [parent, TUNED]
    assert workspace.outputs() == finished.outputs()


def test_seeds_that_train_side_by_side_for_some_minutes_take_equal_steps(workspace, cluster):
    shutil.rmtree(workspace.folder / ".work/training")
    workspace.edit("params.yaml", "seeds: [1]", "seeds: [1, 2]")
    workspace.edit("params.yaml", "steps: 150", "steps: 100000, epochs: 100000, minutes: 0.05")
    output = workspace.run("simmt repro train_text", **cluster.variables)
    assert len(set(re.findall(r"Submitted \S+ as (\d+)_", output))) == 1
    configs = workspace.folder.glob("results/models/de/nmt-?/config.json")
    first, second = (json.loads(each.read_text())["training"]["planned_steps"] for each in configs)
    assert first == second < 100000


def test_a_refusal_is_passed_on(workspace, cluster):
    forget(workspace, NMT)
    output = workspace.run("! simmt repro --partition absent", **cluster.variables)
    assert "SLURM refused the jobs" in output and "invalid partition" in output
    assert "Traceback" not in output
