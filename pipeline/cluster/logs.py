"""Where a run's logs go."""

import os
import re
import time
from pathlib import Path

from simmt.pipeline.common import machine

TAIL_BYTES = 2000


def new_log_folder() -> Path:
    """Not made yet, since a run may have nothing to do."""
    return machine.work_folder() / "jobs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"


def log_file(folder: Path, name: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder / (re.sub(r"[^\w@.-]", "-", name) + ".log")


def last_words(log: Path) -> str:
    """The line of a log that is likeliest to say what went wrong."""
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - TAIL_BYTES))
            lines = file.read().decode(errors="replace").strip().splitlines()
    except FileNotFoundError:
        return "There is no log: the job never started, or its node cannot write there."
    ours = [line for line in lines if line.startswith("simmt: ")]
    return (ours or lines or ["The log is empty."])[-1]
