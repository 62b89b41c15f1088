"""Jobs as processes of this machine: one a GPU, or as many as the cores hold."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.pipeline.cluster.jobs import Ending, Job, log_file
from simmt.pipeline.cluster.options import Options
from simmt.pipeline.runtime.machine import Machine


def usable_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them. SIMMT_DEVICE may choose one, or none."""
    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = [name.strip() for name in visible.split(",")] if visible else [*map(str, range(count))]
    kind, _, index = (os.environ.get("SIMMT_DEVICE") or "cuda").partition(":")
    if kind != "cuda":
        return []
    return [gpu for number, gpu in enumerate(gpus[:count]) if index in ("", str(number))]


@dataclass(frozen=True)
class Running:
    job: Job
    process: subprocess.Popen[bytes]
    log: Path
    gpu: str | None


class Local:
    def __init__(self, options: Options, logs: Path) -> None:
        gpus = [] if options.gpus == 0 else usable_gpus()[: options.jobs]
        if options.gpus and not gpus:
            raise InputError("torch finds no GPU on this machine. Leave out --gpus.")
        cores, most = Machine.from_environment(os.environ).workers, len(gpus) or options.jobs
        self.threads = options.threads(default=max(1, cores // most) if most else 1)
        self._free: list[str | None] = [*gpus] or [None] * (most or max(1, cores // self.threads))
        self._running: list[Running] = []
        self._logs = logs
        self.shards = len(self._free)

    def describe(self) -> str:
        gpus = ", ".join(filter(None, self._free))
        place = f"the GPUs {gpus}" if gpus else "the CPU"
        return f"Jobs run on {place} of this machine: --jobs {self.shards} --cpus {self.threads}"

    def start(self, waiting: Sequence[Job]) -> list[Job]:
        chosen = list(waiting[: len(self._free)])
        for job in chosen:
            gpu, log = self._free.pop(0), log_file(self._logs, job.name)
            variables = job.variables(self.threads, gpu is not None)
            with log.open("ab") as output:
                process = subprocess.Popen(
                    # A lost terminal would kill the job before it is told to save.
                    ["/bin/sh", "-c", f"trap '' HUP; {job.command}"],
                    env=os.environ | variables | {"CUDA_VISIBLE_DEVICES": gpu or ""},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
            self._running.append(Running(job, process, log, gpu))
            notice(f"Started {job.name}: {log}")
        return chosen

    def poll(self) -> list[Ending]:
        endings = []
        for each in list(self._running):
            if (status := each.process.poll()) is not None:
                self._running.remove(each)
                self._free.append(each.gpu)
                failure = f"signal {-status}" if status < 0 else f"exit status {status}"
                endings.append(Ending(each.job, each.log, failure if status else None))
        return endings

    def cancel(self) -> None:
        for each in self._running:
            each.process.terminate()
        for each in self._running:
            each.process.wait()
