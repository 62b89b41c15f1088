"""Settings of the machine. They come from the environment, so changing them reruns nothing."""

import ctypes
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from simmt.common.errors import InputError
from simmt.pipeline.common import role

if TYPE_CHECKING:
    import torch

# glibc's numbers for these mallopt settings
TRIM_THRESHOLD, MMAP_MAX = -1, -4
SET_PARENT_DEATH_SIGNAL = 1  # for prctl


def device() -> "torch.device":
    import torch

    name = os.environ.get("SIMMT_DEVICE") or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, RuntimeError):
        raise InputError(
            f"SIMMT_DEVICE is {name!r}, which torch cannot use here. Set it to cpu, or unset it."
        ) from None


def _whole_number(variable: str, least: int) -> int | None:
    if not (asked := os.environ.get(variable)):
        return None
    if not asked.isdecimal() or int(asked) < least:
        raise InputError(f"{variable} is {asked!r}. Set it to a whole number from {least}.")
    return int(asked)


def workers() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return _whole_number("SIMMT_WORKERS", 1) or min(cores or 1, 16)


def chunk() -> int | None:
    """How many regions pass through a detector's head together; None leaves it to the detector."""
    return _whole_number("SIMMT_CHUNK", 1)


def checkpoint_seconds() -> int:
    asked = _whole_number("SIMMT_CHECKPOINT_SECONDS", 0)
    return 60 if asked is None else asked


def work_folder() -> Path:
    return Path(os.environ.get("SIMMT_WORK") or ".work")


def reuse_freed_memory() -> None:
    """Stop glibc from mapping, and the kernel from zeroing, every large tensor afresh."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(MMAP_MAX, 0)
        mallopt(TRIM_THRESHOLD, 2**30)
        # oneDNN keeps a little for every shape that it has seen, and so splits up the freed blocks.
        for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(cache, "128")


def stop_with_dvc() -> None:
    """DVC passes no signal on, so `kill` would leave its stage running beside the next one."""
    if sys.platform == "linux" and ("DVC_STAGE" in os.environ or role.VARIABLE in os.environ):
        ctypes.CDLL(None).prctl(SET_PARENT_DEATH_SIGNAL, int(signal.SIGTERM))
