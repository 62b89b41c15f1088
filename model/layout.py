"""Leaving padding out of the layers that treat each position by itself."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor


class Layout:
    """States are [batch, positions, width], padding and all."""

    def pack(self, padded: Tensor) -> Tensor:
        return padded

    def unpack(self, packed: Tensor) -> Tensor:
        return packed

    def map(self, change: Callable[[Tensor], Tensor]) -> "Layout":
        """With that change to any tensors that it holds."""
        return self


PADDED = Layout()


@dataclass(frozen=True)
class Packed(Layout):
    """States are [real positions, width]. Unpacking fills the padding with zeros."""

    shape: torch.Size  # [batch, positions]
    places: Tensor  # of the real positions, counted row by row

    @classmethod
    def of(cls, is_real: Tensor) -> "Packed":
        return cls(is_real.shape, is_real.flatten().nonzero()[:, 0])

    def map(self, change: Callable[[Tensor], Tensor]) -> "Packed":
        return Packed(self.shape, change(self.places))

    def pack(self, padded: Tensor) -> Tensor:
        rows = padded.flatten(0, 1)
        return rows if len(rows) == len(self.places) else rows.index_select(0, self.places)

    def unpack(self, packed: Tensor) -> Tensor:
        if len(packed) != self.shape.numel():
            zeros = packed.new_zeros(self.shape.numel(), packed.shape[1])
            packed = zeros.index_copy_(0, self.places, packed)
        return packed.view(*self.shape, -1)
