"""Keeping the images that several threads work on within a GPU's memory."""

import gc
import threading
from collections.abc import Callable
from typing import TypeVar

import torch

from simmt.common.console import notice
from simmt.features.extractor import Extractor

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
