"""Several threads that extract on one GPU: joining their images, and staying within its memory."""

import gc
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

import torch
from torch import Tensor, nn

from simmt.common.console import notice
from simmt.features.extractor import BaseExtractor

# CUDA, cuBLAS and cuDNN allocate past torch, and report a full card as a plain RuntimeError.
NO_ROOM = re.compile("out of memory|_ALLOC(ATION)?_FAILED")

Result = TypeVar("Result")


def running(backbone: nn.Module, device: torch.device, precision: str) -> Callable[..., Tensor]:
    """The backbone on the device, for float32 images."""
    if precision != "float16":
        return backbone.to(device)
    # Batches vary from run to run, and with them the rounding, so exact precision has none.
    backbone.to(device, torch.float16)
    return SameSizeBatches(lambda images: backbone(images.half()))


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


class BackingOff:
    """When memory runs out, it halves the images under way, and then the regions of a chunk."""

    def __init__(self, extractor: BaseExtractor, images: int) -> None:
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
            except RuntimeError as error:
                if not (isinstance(error, torch.OutOfMemoryError) or NO_ROOM.search(str(error))):
                    raise
                with self._room:
                    # Threads that fail together have one cause, which needs one retreat.
                    if retreats == self._retreats and not self._retreat():
                        raise torch.OutOfMemoryError(str(error)) from error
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
