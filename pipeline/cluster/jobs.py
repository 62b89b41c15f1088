"""What a job is, and what runs jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from simmt.pipeline.common import role


@dataclass(frozen=True)
class Job:
    stage: str
    command: str  # the stage's own, from dvc.yaml
    shard: role.Shard

    @property
    def name(self) -> str:
        return self.stage if self.shard.count == 1 else f"{self.stage} shard {self.shard}"

    def variables(self, threads: int, has_gpu: bool) -> dict[str, str]:
        own = {role.VARIABLE: str(self.shard), "SIMMT_WORKERS": str(threads)}
        return thread_variables(threads) | own | {"SIMMT_DEVICE": "cuda" if has_gpu else "cpu"}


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
