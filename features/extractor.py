"""The interface that all feature extractors share, and the arithmetic that they build on."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from simmt.common.errors import InputError
from simmt.common.hardware import uses_bfloat16
from simmt.common.options import recorded_fields
from simmt.features.regions import Regions
from simmt.features.settings import ExtractorSettings

SAMPLES_A_SIDE = 8


@dataclass(frozen=True)
class EncodedImage:
    """A backbone's view of one image. Sizes are (width, height)."""

    feature_map: Tensor  # [1, channels, rows, columns], or of a description [words, channels]
    image_size: tuple[int, int]
    input_size: tuple[int, int]

    def to_input_pixels(self, boxes: Tensor) -> Tensor:
        return scaled(boxes, self.image_size, self.input_size)

    def to_image_pixels(self, boxes: Tensor) -> Tensor:
        return scaled(boxes, self.input_size, self.image_size)


class BaseExtractor(ABC):
    """Turns an image into regions. No image is padded, so no other can change them."""

    settings: ExtractorSettings  # with every default filled in
    weights_digest: str
    object_labels: Sequence[str]
    device: torch.device
    in_bfloat16 = False  # where a detector has set it, it may be cleared for float32

    @abstractmethod
    def encode(self, pixels: NDArray[np.uint8]) -> EncodedImage:
        """Run the backbone on [height, width, 3] RGB pixels."""

    def read(self, description: str) -> EncodedImage:
        """As `encode`, for an extractor that takes a text about the picture."""
        raise InputError("This detector looks at a picture, not at its description. Give one.")

    @abstractmethod
    def detect(self, image: EncodedImage) -> Regions:
        """Choose regions and describe them."""

    @abstractmethod
    def pool(self, image: EncodedImage, boxes: NDArray[np.float32]) -> Regions:
        """Describe the given XYXY boxes, in their order."""

    def provenance(self) -> dict[str, Any]:
        return {"settings": recorded_fields(self.settings), "weights_digest": self.weights_digest}


def precision_on(device: torch.device, asked: str) -> str:
    """What a detector computes in. The settings keep `auto`, so any machine finds finished work."""
    if asked == "float16" or (asked == "auto" and device.type == "cuda"):
        return "float16"
    return "bfloat16" if uses_bfloat16(asked, device) else "float32"


def numpy_regions(image_size: tuple[int, int], **tensors: Tensor) -> Regions:
    arrays: dict[str, Any] = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    return Regions(image_size=image_size, **arrays)


def tensor_digest(tensors: Mapping[str, Tensor]) -> str:
    """SHA-256 of names and values, the same in whichever format they were stored."""
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode())
        digest.update(tensor.detach().float().contiguous().numpy().data)
    return digest.hexdigest()


def resize(pixels: NDArray[np.uint8], short_side: int, long_side: int) -> NDArray[np.uint8]:
    """Scale the short side to `short_side`, or less if the long one would pass `long_side`."""
    height, width = pixels.shape[:2]
    scale = short_side / min(height, width)
    sides = (short_side, scale * height) if width <= height else (scale * width, short_side)
    shrink = min(1.0, long_side / max(sides))
    new_width, new_height = (max(1, int(side * shrink + 0.5)) for side in sides)
    resized = Image.fromarray(pixels).resize((new_width, new_height), Image.Resampling.BILINEAR)
    return np.array(resized)


def standardised(
    pixels: NDArray[np.uint8],
    device: torch.device,
    mean: Sequence[float],
    deviation: Sequence[float],
) -> Tensor:
    """[height, width, 3] pixels as [1, 3, height, width], scaled channel by channel."""
    image = torch.from_numpy(pixels).to(device).float().div_(255)
    image.sub_(image.new_tensor(mean)).div_(image.new_tensor(deviation))
    return image[None].permute(0, 3, 1, 2)


def scaled(boxes: Tensor, old: tuple[int, int], new: tuple[int, int]) -> Tensor:
    return boxes * boxes.new_tensor([new[0] / old[0], new[1] / old[1]] * 2)


def box_means(feature_map: Tensor, boxes: Tensor) -> Tensor:
    """The mean of each box's RoIAlign, as one matrix product.

    feature_map: [channels, rows, columns]; boxes: XYXY, in cells.
    """
    cells = feature_map.permute(1, 2, 0)
    left, top, right, bottom = boxes.T
    rows = _cell_weights(top, bottom, cells.shape[0])
    columns = _cell_weights(left, right, cells.shape[1])
    return (rows[:, :, None] * columns[:, None, :]).flatten(1) @ cells.flatten(0, 1)


def _cell_weights(low: Tensor, high: Tensor, cells: int) -> Tensor:
    """[boxes, cells]: each cell's share in evenly spaced, linearly interpolated samples."""
    fractions = (torch.arange(SAMPLES_A_SIDE, device=low.device) + 0.5) / SAMPLES_A_SIDE
    samples = (low[:, None] + (high - low)[:, None] * fractions - 0.5).clamp(0, cells - 1)
    distances = (samples[:, :, None] - torch.arange(cells, device=low.device)).abs()
    return (1 - distances).clamp(min=0).mean(dim=1)


def cell_boxes(rows: int, columns: int, image_size: tuple[int, int]) -> Tensor:
    """Row by row, over the whole image."""
    corners = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1)
    shares = torch.cat([corners, corners + 1], dim=1) / torch.tensor([columns, rows] * 2)
    return shares * torch.tensor(image_size * 2)
