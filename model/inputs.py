"""Padded batches of words and regions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from simmt.common.errors import InputError
from simmt.model.vocabulary import PAD


class RegionBatch(NamedTuple):
    features: Tensor  # [batch, regions, width]
    mask: Tensor  # [batch, regions]; False on padding

    def select(self, rows: Tensor) -> "RegionBatch":
        return RegionBatch(self.features[rows], self.mask[rows])


def pad_words(sentences: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    longest = max(map(len, sentences))
    rows = [[*ids, *[PAD] * (longest - len(ids))] for ids in sentences]
    return torch.tensor(rows, dtype=torch.long, device=device)


def pad_regions(images: Sequence[Any], width: int, device: torch.device) -> RegionBatch:
    """Each image is a [regions, width] array, an object with one as `.features`, or None."""
    arrays = [getattr(image, "features", image) for image in images]
    counts = [0 if array is None else len(array) for array in arrays]
    features = torch.empty(len(arrays), max(1, *counts), width)
    for row, (array, count) in enumerate(zip(arrays, counts, strict=True)):
        if count < features.shape[1]:
            features[row, count:] = 0
        if count:
            given = torch.as_tensor(array)
            if given.shape[1:] != (width,):
                raise InputError(
                    f"The model takes features of shape [regions, {width}], not "
                    f"{list(given.shape)}. Use the detector that it was trained with."
                )
            features[row, :count] = given
    mask = torch.arange(features.shape[1]) < torch.tensor(counts)[:, None]
    return RegionBatch(features.to(device), mask.to(device))
