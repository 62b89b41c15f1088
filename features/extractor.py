"""The interface that all feature extractors share."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from simmt.common.options import recorded_fields
from simmt.features.kernels.batching import SameSizeBatches
from simmt.features.regions import Regions
from simmt.features.settings import ExtractorSettings


@dataclass(frozen=True)
class EncodedImage:
    """A backbone's view of one image. Sizes are (width, height)."""

    feature_map: Tensor  # [1, channels, rows, columns]
    image_size: tuple[int, int]
    input_size: tuple[int, int]

    def to_input_pixels(self, boxes: Tensor) -> Tensor:
        return scaled(boxes, self.image_size, self.input_size)

    def to_image_pixels(self, boxes: Tensor) -> Tensor:
        return scaled(boxes, self.input_size, self.image_size)


def scaled(boxes: Tensor, old: tuple[int, int], new: tuple[int, int]) -> Tensor:
    return boxes * boxes.new_tensor([new[0] / old[0], new[1] / old[1]] * 2)


class Extractor(ABC):
    """Turns an image into regions. No image is padded, so no other can change them."""

    settings: ExtractorSettings  # with every default filled in
    weights_digest: str
    object_labels: Sequence[str]
    device: torch.device

    @abstractmethod
    def encode(self, pixels: NDArray[np.uint8]) -> EncodedImage:
        """Run the backbone on [height, width, 3] RGB pixels."""

    @abstractmethod
    def detect(self, image: EncodedImage) -> Regions:
        """Choose regions and describe them."""

    @abstractmethod
    def pool(self, image: EncodedImage, boxes: NDArray[np.float32]) -> Regions:
        """Describe the given XYXY boxes, in their order."""

    def provenance(self) -> dict[str, Any]:
        return {"settings": recorded_fields(self.settings), "weights_digest": self.weights_digest}


def running(
    backbone: nn.Module, device: torch.device, precision: str
) -> Callable[[Tensor], Tensor]:
    """The backbone on the device, for float32 images."""
    if precision != "float16":
        return backbone.to(device)
    # Batches vary from run to run, and with them the rounding, so exact precision has none.
    backbone.to(device, torch.float16)
    return SameSizeBatches(lambda images: backbone(images.half()))


def tensor_digest(tensors: Mapping[str, Tensor]) -> str:
    """SHA-256 of names and values, the same in whichever format they were stored."""
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode())
        digest.update(tensor.detach().float().contiguous().numpy().data)
    return digest.hexdigest()


def numpy_regions(image_size: tuple[int, int], **tensors: Tensor) -> Regions:
    arrays: dict[str, Any] = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    return Regions(image_size=image_size, **arrays)
