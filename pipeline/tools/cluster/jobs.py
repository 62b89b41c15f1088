"""What a job is, what the user asks of jobs, what runs them, and where their logs go."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from simmt.pipeline.runtime.cache import Shard
from simmt.pipeline.runtime.dvc_files import STAGE_VARIABLE
from simmt.pipeline.runtime.machine import ROLE

TAIL_BYTES = 2000


@dataclass(frozen=True)
class JobOptions:
    """What the user asks of `simmt repro`. It never reaches DVC.

    None leaves a choice to the backend, or to the cluster.
    """

    jobs: int | None = None
    gpus: int | None = None
    cpus: int | None = None
    partition: str | None = None
    account: str | None = None
    time: str | None = None
    memory: str | None = None
    sbatch: list[str] = field(default_factory=list)

    @property
    def mention_slurm(self) -> bool:
        return any((self.partition, self.account, self.time, self.memory, self.sbatch))

    def threads(self, default: int) -> int:
        """The thread count decides a model's last bits, so follow what `dvc repro` would."""
        usual = os.environ.get("OMP_NUM_THREADS", "")
        return self.cpus or (int(usual) if usual.isdecimal() else 0) or default


@dataclass(frozen=True)
class Job:
    stage: str
    command: str  # the stage's own, from dvc.yaml
    shard: Shard
    is_small: bool = False  # it would leave most of a GPU idle

    @property
    def name(self) -> str:
        return self.stage if self.shard.count == 1 else f"{self.stage} shard {self.shard}"

    def variables(self, threads: int, has_gpu: bool) -> dict[str, str]:
        machine = {"SIMMT_WORKERS": str(threads), "SIMMT_DEVICE": "cuda" if has_gpu else "cpu"}
        return (
            thread_variables(threads)
            | machine
            | {STAGE_VARIABLE: self.stage, ROLE: str(self.shard)}
        )


def thread_variables(threads: int) -> dict[str, str]:
    return dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))


@dataclass(frozen=True)
class Ending:
    job: Job
    log: Path
    failure: str | None  # how it ended, unless well


class Backend(Protocol):
    threads: int  # of each job
    shards: int  # of a stage, unless the user says

    def describe(self) -> str: ...

    def start(self, waiting: Sequence[Job]) -> list[Job]:
        """Start the first of them, as far as there is room, and return those."""

    def poll(self) -> list[Ending]:
        """The jobs that have ended since the last call."""

    def cancel(self) -> None:
        """Stop every job, in a way that lets it save."""


def log_file(folder: Path, name: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder / (re.sub(r"[^\w@.-]", "-", name) + ".log")


def log_tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - TAIL_BYTES))
        return file.read().decode(errors="replace")


def last_words(log: Path) -> str:
    """The line of a log that is likeliest to say what went wrong."""
    try:
        lines = log_tail(log).strip().splitlines()
    except FileNotFoundError:
        return "There is no log: the job never started, or its node cannot write there."
    ours = [line for line in lines if line.startswith("simmt: ")]
    return (ours or lines or ["The log is empty."])[-1]
