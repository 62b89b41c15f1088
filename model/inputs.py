"""A batch as the network takes it, and as a loss sees it after one step of training."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from simmt.common.errors import InputError
from simmt.common.options import Options
from simmt.model.vocabulary import PAD


class RegionBatch(NamedTuple):
    features: Tensor  # [batch, regions, width]
    mask: Tensor  # [batch, regions]; False on padding
    # [batch, regions, 5]: XYXY as shares of the image's sides, and the detector's confidence.
    places: Tensor | None = None  # None if some image's regions came without boxes

    def select(self, rows: Tensor) -> "RegionBatch":
        return self.map(lambda part: part[rows])

    def averaged(self) -> "RegionBatch":
        """Each image's mean, as its one region."""
        real = self.mask[..., None]
        means = (self.features * real).sum(1, keepdim=True) / real.sum(1, keepdim=True).clamp(min=1)
        return RegionBatch(means, self.mask.any(dim=1, keepdim=True))

    def to(self, device: torch.device) -> "RegionBatch":
        """As float32, on that device."""
        moved = self.map(lambda part: sent(part, device))
        return moved._replace(features=moved.features.float())

    def map(self, change: Callable[[Tensor], Tensor]) -> "RegionBatch":
        places = None if self.places is None else change(self.places)
        return RegionBatch(change(self.features), change(self.mask), places)


def sent(tensor: Tensor, device: torch.device) -> Tensor:
    """A copy to a CUDA GPU joins its queue, so nothing need wait for it."""
    return tensor.to(device, non_blocking=torch.device(device).type == "cuda")


def pad_words(sentences: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    longest = max(map(len, sentences))
    rows = [[*ids, *[PAD] * (longest - len(ids))] for ids in sentences]
    return torch.tensor(rows, dtype=torch.long, device=device)


def pad_regions(images: Sequence[Any], width: int, device: torch.device) -> RegionBatch:
    return stack_regions(images, width).to(device)


def stack_regions(images: Sequence[Any], width: int) -> RegionBatch:
    """On the CPU, and in float16 if the images are. It leaves torch's threads to the network.

    Each image is a [regions, width] array, an object with one as `.features`, or None.
    """
    arrays = [_features(image, width) for image in images]
    counts = [*map(len, arrays)]
    is_half = all(array.dtype == np.float16 for array in arrays)
    features = np.empty((len(arrays), max(1, *counts), width), "f2" if is_half else "f4")
    for padded, array in zip(features, arrays, strict=True):
        padded[: len(array)], padded[len(array) :] = array, 0
    mask = np.arange(features.shape[1]) < np.array(counts)[:, None]
    return RegionBatch(torch.from_numpy(features), torch.from_numpy(mask), _places(images, mask))


def _places(images: Sequence[Any], mask: NDArray[np.bool_]) -> Tensor | None:
    places = np.zeros((*mask.shape, 5), np.float32)
    for padded, image, count in zip(places, images, mask.sum(axis=1), strict=True):
        if not count:
            continue
        if getattr(image, "boxes", None) is None:
            return None
        confidences = getattr(image, "object_confs", None)
        padded[:count, :4] = image.boxes / np.tile(image.image_size, 2)
        padded[:count, 4] = 1 if confidences is None else confidences
    return torch.from_numpy(places)


def _features(image: Any, width: int) -> NDArray[Any]:
    given = getattr(image, "features", image)
    if given is None or not len(given):
        return np.empty((0, width), np.float16)
    array = given.float().numpy(force=True) if isinstance(given, Tensor) else np.asarray(given)
    if array.shape[1:] != (width,):
        raise InputError(
            f"The model takes features of shape [regions, {width}], not "
            f"{list(array.shape)}. Use the detector that it was trained with."
        )
    return array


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
    """States are [real positions, width], so most layers skip the padding. It unpacks as zeros."""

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


@dataclass(frozen=True)
class Step:
    """What a loss sees of one training step."""

    source_mask: Tensor  # [batch, source positions]; False on padding
    source_states: Tensor  # [batch, source positions, width], after the fusion
    visual: RegionBatch  # from the fusion's `prepare`
    attention: Tensor | None  # [batch, source positions, regions]
    alignment: Tensor  # the same shape: where attention should fall, or zeros
    target_states: Tensor  # [target ids of the whole batch, width]
    gold: Tensor  # [target ids]: what each of those should predict
    output_layer: tuple[Tensor, Tensor]
    source: Tensor  # [batch, source positions]: the ids
    last_target_states: Callable[[], Tensor]  # [batch, width]

    def logits(self) -> Tensor:
        """[target ids, vocabulary]. Training itself never holds them all, so they cost extra."""
        return functional.linear(self.target_states, *self.output_layer).float()


@dataclass(frozen=True)
class Loss(Options, ABC):
    """A loss of your own. Derive a frozen dataclass, whose fields are its params."""

    @abstractmethod
    def __call__(self, step: Step) -> Tensor:
        """One number, which is added to the others."""
