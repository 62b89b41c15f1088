"""Stopping a run, or editing under it, never gives a different or a stale result."""

import os
import signal

import pytest

from tests.jobs import CHECKPOINT, OFTEN, forget, resumed_step, saved_step
from tests.workspaces import NMT, go_on

MODEL = "results/models/de/nmt-1"
TRAIN = f"dvc repro --single-item {NMT}"


@pytest.fixture
def untrained(workspace):
    forget(workspace, NMT)
    return workspace


@pytest.mark.long
def test_a_run_that_is_killed_twice_gives_the_same_bytes(unstarted, finished, tmp_path):
    workspace = unstarted.copy_to(tmp_path)
    workspace.repro("sentences plugins")  # in real processes they would take longer
    with workspace.paused_at(".work/features/*/*/*.safetensors", "dvc repro detected_features"):
        pass
    (partial,) = workspace.folder.glob("data/derived/features/butd/.*.partial")
    workspace.repro("vocabulary")
    with workspace.paused_at(CHECKPOINT, f"dvc repro {NMT}", **OFTEN):
        pass
    log = workspace.run("dvc repro")
    assert 0 < resumed_step(log) < 150
    assert workspace.outputs() == finished.outputs()
    assert not partial.exists()


@pytest.mark.parametrize(
    ("send", "number"),
    [
        pytest.param(os.killpg, signal.SIGINT, id="ctrl-c"),
        pytest.param(os.killpg, signal.SIGTERM, id="the-job", marks=pytest.mark.long),
        pytest.param(os.kill, signal.SIGTERM, id="dvc-alone", marks=pytest.mark.long),
    ],
)
@pytest.mark.long
def test_a_signal_saves_first(untrained, finished, send, number):
    with untrained.paused_at(CHECKPOINT, f"exec {TRAIN}", **OFTEN) as process:
        send(process.pid, number)
        log = go_on(process)
    assert "Traceback" not in log
    saved = saved_step(log)
    assert resumed_step(untrained.run(TRAIN)) == saved < 150
    assert untrained.outputs()[MODEL] == finished.outputs()[MODEL]


@pytest.mark.long
@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("params.yaml", "lr: 0.008", "lr: 0.002", "train in params.yaml"),
        ("../site/simmt/pipeline/training/losses.py", "\n", "\n\n", "training/losses.py"),
    ],
)
def test_an_edit_during_a_stage_fails_it(untrained, file, old, new, named):
    untrained.own_code()
    # The guards find the stage by its name, whatever its command looks like.
    untrained.edit("dvc.yaml", "${item.lang} ${item.seed}\n", "${item.lang} ${item.seed} 3>log\n")
    with untrained.paused_at(CHECKPOINT, TRAIN, **OFTEN) as process:
        untrained.edit(file, old, new)
        log = go_on(process)
    assert process.returncode and f"{named} changed while this stage ran" in log
    assert not (untrained.folder / MODEL).exists()
    log = untrained.run(f"dvc repro {NMT}")
    # Only the edit to the code's layout leaves the stopped run's work valid.
    assert ("steps on these inputs" in log) == (file != "params.yaml")
