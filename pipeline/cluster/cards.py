"""Sharing out this machine's GPUs among jobs."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

import torch

from simmt.model.config import Shape

SMALL_WEIGHTS = 10_000_000  # in the layers; Transformer-base has 44 million
SMALL_JOB_GB = 6  # the most that the tensors of a job on a shared card may take
CONTEXT_GB = 1  # what CUDA itself takes in each process
CORES_FOR_A_SMALL_JOB = 2  # one drives the card, and one reads batches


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
    attentions = shape.encoder_layers + 2 * shape.decoder_layers
    feed_forwards = shape.encoder_layers + shape.decoder_layers
    columns = 4 * shape.width * attentions + 2 * shape.feed_forward * feed_forwards
    return shape.width * columns <= SMALL_WEIGHTS
