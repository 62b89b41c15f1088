"""What a user's own extractor is made from. docs/plugins.md shows one."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray

from simmt.common.errors import InputError
from simmt.common.options import Options
from simmt.features.regions import Regions

__all__ = ["Extractor", "Options", "Regions"]


class Extractor(ABC):
    """Several threads may call one instance at once."""

    options_type: ClassVar[type[Options]] = Options

    def __init__(self, options: Any, device: torch.device) -> None:
        self.options, self.device = options, device

    @abstractmethod
    def detect(self, pixels: NDArray[np.uint8]) -> Regions:
        """Any number of vectors of one width, from [height, width, 3] RGB pixels."""

    def pool(self, pixels: NDArray[np.uint8], boxes: NDArray[np.float32]) -> NDArray[Any]:
        """A vector for each XYXY box. Only systems that train on gold boxes need this."""
        raise InputError(f"{type(self).__name__} cannot describe given boxes. Write its `pool`.")
