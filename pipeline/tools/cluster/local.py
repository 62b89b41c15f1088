"""Jobs as processes of this machine: as many as its GPUs or its cores hold."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import torch

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.model.config import Shape
from simmt.pipeline.runtime.machine import GPU_GB, Machine
from simmt.pipeline.tools.cluster.jobs import Ending, Job, JobOptions, log_file, log_tail

SMALL_WEIGHTS = 10_000_000  # in the layers; Transformer-base has 44 million
SMALL_JOB_GB = 6  # the most that the tensors of a job on a shared card may take
CONTEXT_GB = 1  # what CUDA itself takes in each process
CORES_FOR_A_SMALL_JOB = 2  # one drives the card, and one reads batches
# The second is how cuBLAS and cuDNN say it, and the third how a card for one process does.
NO_ROOM = re.compile("out of memory|_STATUS_ALLOC_FAILED|busy or unavailable")


@dataclass(frozen=True)
class Card:
    name: str  # as CUDA_VISIBLE_DEVICES has it
    seats: int  # for small jobs; any other job takes them all


def usable_gpus() -> dict[int, str]:
    """torch's numbers, and CUDA_VISIBLE_DEVICES' names. SIMMT_DEVICE may choose one, or none."""
    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = [name.strip() for name in visible.split(",")] if visible else [*map(str, range(count))]
    kind, _, index = (os.environ.get("SIMMT_DEVICE") or "cuda").partition(":")
    if kind != "cuda":
        return {}
    return {number: gpu for number, gpu in enumerate(gpus[:count]) if index in ("", str(number))}


def cards(gpus: Iterable[tuple[int, str]], cores_each: int) -> list[Card]:
    def seats(number: int) -> int:
        gigabytes = torch.cuda.get_device_properties(number).total_memory / 1e9
        fitting = int(gigabytes // (SMALL_JOB_GB + CONTEXT_GB))
        return max(1, min(fitting, cores_each // CORES_FOR_A_SMALL_JOB))

    return [Card(name, seats(number)) for number, name in gpus]


def is_small(shape: Shape) -> bool:
    return layer_weights(shape) <= SMALL_WEIGHTS


def layer_weights(shape: Shape) -> int:
    attentions = shape.encoder_layers + 2 * shape.decoder_layers
    feed_forwards = shape.encoder_layers + shape.decoder_layers
    columns = 4 * shape.width * attentions + 2 * shape.feed_forward * feed_forwards
    return shape.width * columns


@dataclass(frozen=True)
class Running:
    job: Job
    process: subprocess.Popen[bytes]
    log: Path
    card: Card | None
    is_sharing: bool


class Local:
    def __init__(self, options: JobOptions, logs: Path) -> None:
        gpus = [] if options.gpus == 0 else [*usable_gpus().items()][: options.jobs]
        if options.gpus and not gpus:
            raise InputError("torch finds no GPU on this machine. Leave out --gpus.")
        machine = Machine.from_environment(os.environ)
        cores, most = machine.workers, len(gpus) or options.jobs
        self._options, self._shared_gb = options, min(SMALL_JOB_GB, machine.gpu_gb or SMALL_JOB_GB)
        self.threads = options.threads(default=max(1, cores // most) if most else 1)
        self.shards = most or max(1, cores // self.threads)
        self._cards = cards(gpus, cores // self.shards)
        self._most = options.jobs or sum(card.seats for card in self._cards) or self.shards
        self._running: list[Running] = []
        self._too_large: list[Job] = []  # for a shared card; they wait for one of their own
        self._logs = logs

    def describe(self) -> str:
        gpus = ", ".join(card.name for card in self._cards)
        place = f"the GPUs {gpus}" if gpus else "the CPU"
        return f"Jobs run on {place} of this machine: --jobs {self._most} --cpus {self.threads}"

    def start(self, waiting: Sequence[Job]) -> list[Job]:
        while self._too_large:
            if not self._start(self._too_large[0], may_share=False):
                return []
            del self._too_large[0]
        # In order, or small jobs could keep a large one waiting for ever.
        return list(takewhile(lambda job: self._start(job, job.is_small), waiting))

    def poll(self) -> list[Ending]:
        endings = []
        for each in list(self._running):
            if (status := each.process.poll()) is None:
                continue
            self._running.remove(each)
            if status > 0 and each.is_sharing and NO_ROOM.search(log_tail(each.log)):
                notice(f"{each.job.name} found no room on a shared GPU. It will get its own.")
                self._too_large.append(each.job)
                continue
            failure = f"signal {-status}" if status < 0 else f"exit status {status}"
            endings.append(Ending(each.job, each.log, failure if status else None))
        return endings

    def cancel(self) -> None:
        for each in self._running:
            each.process.terminate()
        for each in self._running:
            each.process.wait()

    def _start(self, job: Job, may_share: bool) -> bool:
        """Returns whether there was room."""
        fitting = [c for c in self._cards if self._taken(c) < (c.seats if may_share else 1)]
        card = min(fitting, key=self._taken, default=None)
        if len(self._running) >= self._most or (self._cards and not card):
            return False
        seats, log = card.seats if card and may_share else 1, log_file(self._logs, job.name)
        threads = self._options.threads(default=max(1, self.threads // seats))
        variables = job.variables(threads, card is not None)
        if seats > 1:
            variables[GPU_GB] = str(self._shared_gb)
        with log.open("ab") as output:
            process = subprocess.Popen(
                # A lost terminal would kill the job before it is told to save.
                ["/bin/sh", "-c", f"trap '' HUP; {job.command}"],
                env=os.environ | variables | {"CUDA_VISIBLE_DEVICES": card.name if card else ""},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self._running.append(Running(job, process, log, card, is_sharing=seats > 1))
        notice(f"Started {job.name}: {log}")
        return True

    def _taken(self, card: Card) -> int:
        there = [each for each in self._running if each.card == card]
        return sum(1 if each.is_sharing else card.seats for each in there)
