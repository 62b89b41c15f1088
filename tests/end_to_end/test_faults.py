"""Stopping a run, or editing under it, never gives a different or a stale result."""

import os
import re
import shutil
import signal

import pytest
from ruamel.yaml import YAML

from tests.workspaces import NMT, go_on

CHECKPOINT, MODEL = ".work/training/*.safetensors", "results/models/de/nmt-1"
OFTEN = {"SIMMT_CHECKPOINT_SECONDS": "0"}


@pytest.fixture
def untrained(workspace):
    for name in (".work/training", ".dvc/cache/runs", MODEL):
        shutil.rmtree(workspace.folder / name)
    lock = YAML().load(workspace.folder / "dvc.lock")
    del lock["stages"][NMT]
    YAML().dump(lock, workspace.folder / "dvc.lock")
    return workspace


def steps_kept(log):
    return int(re.search(r"(\d+) steps on these inputs", log)[1])


def test_a_run_that_is_killed_twice_gives_the_same_bytes(unstarted, finished, tmp_path):
    workspace = unstarted.copy_to(tmp_path)
    with workspace.paused_at(".work/features/*/*/*.safetensors", "dvc repro detected_features"):
        pass
    (partial,) = workspace.folder.glob("data/derived/features/butd/.*.partial")
    with workspace.paused_at(CHECKPOINT, f"dvc repro {NMT}", **OFTEN):
        pass
    log = workspace.run("dvc repro")
    assert 0 < steps_kept(log) < 150
    assert workspace.outputs() == finished.outputs()
    assert not partial.exists()


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.killpg, signal.SIGTERM), (os.kill, signal.SIGTERM)],
    ids=["ctrl-c", "the-job", "dvc-alone"],
)
def test_a_signal_saves_first(untrained, finished, send, number):
    with untrained.paused_at(CHECKPOINT, f"exec dvc repro {NMT}", **OFTEN) as process:
        send(process.pid, number)
        log = go_on(process)
    assert "Traceback" not in log
    saved = int(re.search(r"Saved step (\d+)", log)[1])
    assert steps_kept(untrained.run(f"dvc repro {NMT}")) == saved < 150
    assert untrained.outputs()[MODEL] == finished.outputs()[MODEL]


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
    with untrained.paused_at(CHECKPOINT, f"dvc repro {NMT}", **OFTEN) as process:
        untrained.edit(file, old, new)
        log = go_on(process)
    assert process.returncode and f"{named} changed while this stage ran" in log
    assert not (untrained.folder / MODEL).exists()
    log = untrained.run(f"dvc repro {NMT}")
    # Only the edit to the code's layout leaves the stopped run's work valid.
    assert ("steps on these inputs" in log) == (file != "params.yaml")
