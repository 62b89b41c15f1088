"""What a user's own extractor is made from. docs/plugins.md shows one."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import TypeAdapter

from simmt.common.errors import InputError
from simmt.common.options import Options
from simmt.common.plugins import load_plugin, plugin_digests
from simmt.features import extractor
from simmt.features.regions import Regions
from simmt.features.settings import ExtractorSettings

__all__ = ["Extractor", "Options", "Regions"]


class Extractor:
    """Several threads may call one instance at once."""

    options_type: ClassVar[type[Options]] = Options

    def __init__(self, options: Any, device: torch.device) -> None:
        self.options, self.device = options, device

    @abstractmethod
    def detect(self, pixels: NDArray[np.uint8]) -> Regions:
        """Any number of vectors of one width, from [height, width, 3] RGB pixels."""

    def pool(self, pixels: NDArray[np.uint8], boxes: NDArray[np.float32]) -> NDArray[Any]:
        """A vector for each XYXY box. Only systems that train on gold boxes need this."""
        raise NotImplementedError


def own_class(settings: ExtractorSettings) -> type[Extractor]:
    kind: type[Extractor] = load_plugin(settings.detector, Extractor)
    return kind


class OwnExtractor(extractor.Extractor):
    """Fits a user's extractor to the pipeline's. Its file stands for its weights."""

    numerical_code = ("extending.py",)
    object_labels = ()

    def __init__(self, settings: ExtractorSettings, device: torch.device) -> None:
        kind = own_class(settings)
        self.own = kind(
            TypeAdapter(kind.options_type).validate_python(settings.options or {}), device
        )
        self.settings, self.device = settings, device
        (self.weights_digest,) = plugin_digests(settings.detector).values()

    def encode(self, pixels: NDArray[np.uint8]) -> extractor.EncodedImage:
        size = pixels.shape[1], pixels.shape[0]
        return extractor.EncodedImage(torch.tensor(pixels), size, size)

    def detect(self, image: extractor.EncodedImage) -> Regions:
        found = self.own.detect(image.feature_map.numpy())
        if not (isinstance(found, Regions) and np.ndim(found.features) == 2):
            raise InputError(f"{self.settings.detector} must give Regions of [regions, width].")
        return found

    def pool(self, image: extractor.EncodedImage, boxes: NDArray[np.float32]) -> Regions:
        return Regions(self.own.pool(image.feature_map.numpy(), boxes), image.image_size, boxes)
