"""What the tests of `simmt repro` do to a workspace, and read from its output."""

import re
import shutil

from ruamel.yaml import YAML

from tests.workspaces import NMT

CHECKPOINT = ".work/training/*.safetensors"
OFTEN = {"SIMMT_CHECKPOINT_SECONDS": "0"}
TUNED = "fine_tune@mmt-sup-ft-butd-de-1"


def forget(workspace, *stages):
    """As if they had never run."""
    for name in (".work/training", ".dvc/cache/runs"):
        shutil.rmtree(workspace.folder / name)
    lock = YAML().load(workspace.folder / "dvc.lock")
    for stage in stages:
        for out in lock["stages"].pop(stage)["outs"]:
            shutil.rmtree(workspace.folder / out["path"])
    YAML().dump(lock, workspace.folder / "dvc.lock")


def jobs_in(output):
    """The stage and log of each job that was started, in order."""
    return re.findall(
        r"^(?:Started|Submitted) (\S+?)(?: shard \S+)?(?: as \S+)?: (.+)", output, re.M
    )


def log_of(workspace, output, stage=NMT):
    return (workspace.folder / dict(jobs_in(output))[stage]).read_text()


def step_in(log, pattern):
    return int(re.search(pattern, log)[1].replace(",", ""))


def saved_step(log):
    return step_in(log, r"Saved step ([\d,]+)")


def resumed_step(log):
    return step_in(log, r"([\d,]+) steps on these inputs")
