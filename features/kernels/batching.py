"""Joining the images that several threads have ready into one batch."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

import torch
from torch import Tensor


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
