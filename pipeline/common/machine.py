"""Settings of the machine. They come from the environment, so changing them reruns nothing."""

import ctypes
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from simmt.common.errors import InputError

if TYPE_CHECKING:
    import torch

# glibc's numbers for these mallopt settings
TRIM_THRESHOLD, MMAP_MAX = -1, -4


def device() -> "torch.device":
    import torch

    name = os.environ.get("SIMMT_DEVICE") or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, RuntimeError):
        raise InputError(
            f"SIMMT_DEVICE is {name!r}, which torch cannot use here. Set it to cpu, or unset it."
        ) from None


def workers() -> int:
    asked = os.environ.get("SIMMT_WORKERS")
    if not asked:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
        return min(cores or 1, 16)
    if not asked.isdecimal() or int(asked) < 1:
        raise InputError(f"SIMMT_WORKERS is {asked!r}. Set it to a whole number from 1.")
    return int(asked)


def work_folder() -> Path:
    return Path(os.environ.get("SIMMT_WORK") or ".work")


def reuse_freed_memory() -> None:
    """Stop glibc from mapping, and the kernel from zeroing, every large tensor afresh."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(MMAP_MAX, 0)
        mallopt(TRIM_THRESHOLD, 2**30)
