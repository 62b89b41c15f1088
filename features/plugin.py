"""Running a user's own extractor."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import TypeAdapter

from simmt.common.errors import InputError
from simmt.common.plugins import load_plugin, plugin_digests
from simmt.features import extending, extractor
from simmt.features.regions import Regions
from simmt.features.settings import ExtractorSettings


def plugin_class(settings: ExtractorSettings, workspace: Path) -> type[extending.Extractor]:
    kind: type[extending.Extractor] = load_plugin(settings.detector, extending.Extractor, workspace)
    return kind


class PluginExtractor(extractor.Extractor):
    """Fits a user's extractor to the pipeline's. Its file stands for its weights."""

    object_labels = ()

    def __init__(self, settings: ExtractorSettings, device: torch.device, workspace: Path) -> None:
        kind = plugin_class(settings, workspace)
        self.plugin = kind(
            TypeAdapter(kind.options_type).validate_python(settings.options or {}), device
        )
        self.settings, self.device = settings, device
        (self.weights_digest,) = plugin_digests(settings.detector, workspace).values()

    def encode(self, pixels: NDArray[np.uint8]) -> extractor.EncodedImage:
        size = pixels.shape[1], pixels.shape[0]
        return extractor.EncodedImage(torch.tensor(pixels), size, size)

    def detect(self, image: extractor.EncodedImage) -> Regions:
        found = self.plugin.detect(image.feature_map.numpy())
        if not (isinstance(found, Regions) and np.ndim(found.features) == 2):
            raise InputError(f"{self.settings.detector} must give Regions of [regions, width].")
        return found

    def pool(self, image: extractor.EncodedImage, boxes: NDArray[np.float32]) -> Regions:
        return Regions(self.plugin.pool(image.feature_map.numpy(), boxes), image.image_size, boxes)
