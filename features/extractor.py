"""The interface that all feature extractors share."""

import gc
import hashlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from simmt.common.console import notice
from simmt.common.options import recorded_fields
from simmt.features.regions import Regions
from simmt.features.settings import ExtractorSettings

# Joining the images that several threads have ready into one batch.


class SameSizeBatches:
    """Calls `network` on all waiting inputs of one shape. Padding would change the features."""

    def __init__(self, network: Callable[[Tensor], Tensor]) -> None:
        self._network = network
        self._waiting: dict[Future[Tensor], Tensor] = {}
        self._turn = threading.Lock()

    def __call__(self, image: Tensor) -> Tensor:
        """image: [1, channels, rows, columns]."""
        own: Future[Tensor] = Future()
        self._waiting[own] = image
        with self._turn:
            if not own.done():
                alike = [key for key, it in self._waiting.copy().items() if it.shape == image.shape]
                self._run({key: self._waiting.pop(key) for key in alike})
        return own.result()

    def _run(self, images: dict[Future[Tensor], Tensor]) -> None:
        try:
            outputs = self._network(torch.cat([*images.values()]))
        except BaseException as error:
            for future in images:
                future.set_exception(error)
        else:
            for row, future in enumerate(images):
                future.set_result(outputs[row : row + 1])


# Scaling an image for a detector.


def resize(pixels: NDArray[np.uint8], short_side: int, long_side: int) -> NDArray[np.uint8]:
    """Scale the short side to `short_side`, or less if the long one would pass `long_side`."""
    height, width = pixels.shape[:2]
    scale = short_side / min(height, width)
    sides = (short_side, scale * height) if width <= height else (scale * width, short_side)
    shrink = min(1.0, long_side / max(sides))
    new_width, new_height = (max(1, int(side * shrink + 0.5)) for side in sides)
    resized = Image.fromarray(pixels).resize((new_width, new_height), Image.Resampling.BILINEAR)
    return np.array(resized)


# A feature map as cells: their boxes, and the features of any box.

SAMPLES_A_SIDE = 8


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


# Keeping the images that several threads work on within a GPU's memory.

Result = TypeVar("Result")


class BackingOff:
    """When memory runs out, it halves the images under way, and then the regions of a chunk."""

    def __init__(self, extractor: Extractor, images: int) -> None:
        self.images = images  # the most at once
        self._extractor, self._running, self._retreats = extractor, 0, 0
        self._room = threading.Condition()

    def __call__(self, work: Callable[[], Result]) -> Result:
        while True:
            with self._room:
                self._room.wait_for(lambda: self._running < self.images)
                self._running += 1
                retreats = self._retreats
            try:
                return work()
            except torch.OutOfMemoryError:
                with self._room:
                    # Threads that fail together have one cause, which needs one retreat.
                    if retreats == self._retreats and not self._retreat():
                        raise
            finally:
                with self._room:
                    self._running -= 1
                    self._room.notify_all()
            gc.collect()  # a batch's error refers to itself, and so keeps the failed tensors

    def _retreat(self) -> bool:
        if self.images > 1:
            self.images //= 2
            change = f"The most images at once is now {self.images}."
        elif hasattr(self._extractor, "chunk") and self._extractor.chunk > 1:
            self._extractor.chunk //= 2
            change = f"The most regions at once is now {self._extractor.chunk}."
        else:
            return False
        self._retreats += 1
        notice(f"The GPU's memory was full, and extraction goes on with less. {change}")
        return True
