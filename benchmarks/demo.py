"""The demo's first `dvc repro`, beside that of an older checkout, each with its own preset."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from simmt.common.errors import InputError

ROOT = Path(__file__).resolve().parent.parent
MARGIN = 5  # BLEU points


def demo(old: Path, scratch: Path) -> dict[str, Any]:
    theirs, ours = _seconds(old, scratch / "then"), _seconds(ROOT, scratch / "now")
    return {
        "times_as_fast": theirs / ours,
        "seconds": ours,
        "baseline_seconds": theirs,
        "failed_findings": [*failed_findings(scratch / "now/demo")],
        "baseline_failed_findings": [*failed_findings(scratch / "then/demo")],
    }


def _seconds(checkout: Path, folder: Path) -> float:
    """From a copy of the code, so that both sides begin without bytecode, as a new clone does."""
    if not (checkout / "src/simmt").is_dir():
        raise InputError(f"{checkout} has no src/simmt. Name a checkout of simmt with --old.")
    shutil.copytree(checkout / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    unset = ("SIMMT_WORK", "PYTHONDONTWRITEBYTECODE")
    variables = {name: value for name, value in os.environ.items() if name not in unset}
    variables["PYTHONPATH"] = str(folder / "src")
    variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    for role in ("AUTHOR", "COMMITTER"):
        variables |= {f"GIT_{role}_NAME": "simmt", f"GIT_{role}_EMAIL": "simmt@example.invalid"}

    def run(command: str, place: Path) -> None:
        done = subprocess.run(command.split(), cwd=place, env=variables, stdout=sys.stderr)
        if done.returncode:
            raise InputError(f"`{command}` failed with the code of {checkout}. See above.")

    run("simmt init demo --preset demo", folder)
    start = time.perf_counter()
    run("dvc repro", folder / "demo")
    return time.perf_counter() - start


def failed_findings(workspace: Path) -> Iterator[str]:
    """Those that the demo is meant to show, and that this workspace's scores do not."""
    scores = pd.read_csv(workspace / "results/scores.csv")
    scores = scores.query("split == 'test' and policy == 'wait-1'")
    for lang in ("de", "cs"):
        value = scores[scores.lang == lang].set_index(["system", "regions", "metric"]).value
        bar = value["nmt", "none", "bleu"] + MARGIN
        for system in ("mmt", "mmt-sup", "mmt-sup-ft"):
            if value[system, "detected", "bleu"] < bar:
                yield f"the picture helps {lang}/{system}"
            if value[system, "shuffled", "bleu"] >= bar:
                yield f"another picture does not help {lang}/{system}"
            for regions in ("detected", "gold") if system != "mmt" else ():
                if value[system, regions, "grounding"] <= value["mmt", regions, "grounding"]:
                    yield f"{lang}/{system} grounds words better than mmt, on {regions} regions"
