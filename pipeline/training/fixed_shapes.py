"""Batches padded to a few shapes, always in the same memory, as a CUDA graph needs them."""

import torch
from torch import Tensor

from simmt.model.inputs import RegionBatch
from simmt.model.layout import PADDED
from simmt.model.vocabulary import EOS, PAD
from simmt.pipeline.training.batches import Batch

SMALLEST = 8  # a GPU's attention and products like multiples of it


def rounded_up(size: int) -> int:
    """To 8, 16, 24, 32, 48, 64, 96 and so on."""
    step = max(SMALLEST, 2 ** (size - 1).bit_length() // 4)
    return max(SMALLEST, -(-size // step) * step)


class FixedShapes:
    """The padding changes neither a loss nor a gradient. A batch is valid until the next one."""

    def __init__(self) -> None:
        self._tensors: dict[tuple[str, tuple[int, ...]], Tensor] = {}

    def __call__(self, batch: Batch) -> Batch:
        rows, (features, mask, places) = rounded_up(len(batch.source)), batch.regions
        # One length for both sides makes far fewer shapes.
        length = rounded_up(max(batch.source.shape[1], batch.target.shape[1] - 1))
        count = 1 if mask.shape[1] == 1 else rounded_up(mask.shape[1])
        source = self._padded("source", batch.source, (rows, length), PAD)
        source[len(batch.source) :, 0].fill_(EOS)  # attention needs something to look at
        read = batch.read.expand(-1, batch.target.shape[1] - 1)
        regions = RegionBatch(
            self._padded("features", features, (rows, count, features.shape[2]), 0),
            self._padded("mask", mask, (rows, count), False),
            None if places is None else self._padded("places", places, (rows, count, 5), 0),
        )
        return Batch(
            source,
            self._padded("target", batch.target, (rows, length + 1), PAD),
            self._padded("read", read, (rows, length), 1),
            regions,
            self._padded("alignment", batch.alignment, (rows, length, count), 0),
            PADDED,
            PADDED,
        )

    def _padded(self, name: str, values: Tensor, shape: tuple[int, ...], filler: int) -> Tensor:
        if (name, shape) not in self._tensors:
            self._tensors[name, shape] = torch.empty(
                shape, dtype=values.dtype, device=values.device
            )
        padded = self._tensors[name, shape].fill_(filler)
        padded[tuple(map(slice, values.shape))].copy_(values)
        return padded
