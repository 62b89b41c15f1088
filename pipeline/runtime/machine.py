"""The machine that a stage runs on: its settings, its memory and its worker processes.

The settings come from the environment, so changing them reruns nothing.
"""

import atexit
import ctypes
import gc
import multiprocessing
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping, MutableMapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from simmt.common.errors import InputError
from simmt.common.plugins import MODULE_PREFIX
from simmt.pipeline.runtime.cache import Shard, WorkCache

if TYPE_CHECKING:
    import torch

ROLE, ASSEMBLE = "SIMMT_ROLE", "assemble"  # its other values are a job's shard, such as 2/8
GPU_GB = "SIMMT_GPU_GB"
EXPERIMENTS = Path(".dvc/tmp/exps")  # where `dvc exp run --temp` and `--queue` copy a workspace
TRIM_THRESHOLD, MMAP_MAX = -1, -4  # glibc's numbers for these mallopt settings
SET_PARENT_DEATH_SIGNAL = 1  # for prctl


@dataclass(frozen=True)
class Machine:
    cache: WorkCache
    device_name: str | None = None
    workers: int = 1
    chunk: int | None = None  # the regions that pass through a detector's head together
    checkpoint_seconds: int = 60
    home: Path | None = None  # set in the temporary copy of a workspace that an experiment runs in
    experiment: str = "workspace"  # its name under `dvc exp run`
    gpu_gb: int | None = None  # the most that tensors may take on a GPU

    @classmethod
    def from_environment(cls, variables: Mapping[str, str], workspace: Path = Path()) -> "Machine":
        def number(name: str, least: int) -> int | None:
            if (asked := variables.get(name)) and not (asked.isdecimal() and int(asked) >= least):
                raise InputError(f"{name} is {asked!r}. Set it to a whole number from {least}.")
            return int(asked) if asked else None

        role = variables.get(ROLE, "")
        job = re.fullmatch(r"([1-9]\d*)/([1-9]\d*)", role)
        if not job and role not in ("", ASSEMBLE):
            raise InputError(f"{ROLE} is {role!r}, but only `simmt repro` should set it. Unset it.")
        root = Path(variables.get("DVC_ROOT") or workspace).resolve()
        home = root if workspace.resolve().is_relative_to(root / EXPERIMENTS) else None
        folder = (home or workspace) / (variables.get("SIMMT_WORK") or ".work")
        shard = Shard(int(job[1]), int(job[2])) if job else None
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
        seconds = number("SIMMT_CHECKPOINT_SECONDS", 0)
        return cls(
            WorkCache(folder, workspace, shard, is_assembling=role == ASSEMBLE),
            variables.get("SIMMT_DEVICE"),
            number("SIMMT_WORKERS", 1) or min(cores or 1, 16),
            number("SIMMT_CHUNK", 1),
            cls.checkpoint_seconds if seconds is None else seconds,
            home,
            variables.get("DVC_EXP_NAME") or cls.experiment,
            number(GPU_GB, 1),
        )

    @cached_property
    def device(self) -> "torch.device":
        import torch

        name = self.device_name or ("cuda" if torch.cuda.is_available() else "cpu")
        try:
            device = torch.empty(0, device=name).device
        except (AssertionError, RuntimeError):
            raise InputError(
                f"SIMMT_DEVICE is {name!r}, which torch cannot use here. "
                "Set it to cpu, or unset it."
            ) from None
        if self.gpu_gb and device.type == "cuda":
            share = self.gpu_gb * 1e9 / torch.cuda.get_device_properties(device).total_memory
            torch.cuda.set_per_process_memory_fraction(min(1.0, share), device)
        return device


def reuse_freed_memory(variables: MutableMapping[str, str]) -> None:
    """Stop glibc from mapping, and the kernel from zeroing, every large tensor afresh."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(MMAP_MAX, 0)
        mallopt(TRIM_THRESHOLD, 2**30)
        # oneDNN keeps a little for every shape that it has seen, and so splits up the freed blocks.
        for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            variables.setdefault(cache, "128")


def freeze_imports() -> None:
    """Keep the garbage collector off the objects that imports make, which live to the end.

    It would walk through torch's again and again, and take them apart at exit: a second a stage.
    """

    def after_collection(phase: str, info: Mapping[str, int]) -> None:
        if phase == "stop" and info["generation"]:
            frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
            if any(each.f_code.co_name == "_find_and_load" for each in frames):
                gc.freeze()

    def at_exit() -> None:
        if any(name.startswith(MODULE_PREFIX) for name in sys.modules):
            gc.unfreeze()  # or a log that a plugin left open would never be flushed

    gc.freeze()
    gc.callbacks.append(after_collection)
    atexit.register(at_exit)


def stop_with_parent() -> None:
    """Have this process get SIGTERM when the one that started it dies."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(SET_PARENT_DEATH_SIGNAL, int(signal.SIGTERM))


@contextmanager
def worker_pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    """Its processes never outlive this one."""
    pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    try:
        yield pool
    except BrokenProcessPool:
        raise InputError(
            "A worker process was killed, perhaps for lack of memory. Run the command again, with "
            "a lower SIMMT_WORKERS if that was the cause."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    # Stopping is up to the parent; a worker would only print a traceback.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
