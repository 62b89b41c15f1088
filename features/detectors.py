"""Opening a detector by name, and the two that run no network of ours: noise and a plugin."""

import hashlib
import importlib.util
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import TypeAdapter

from simmt.common.errors import InputError
from simmt.common.plugin_files import plugin_fingerprints
from simmt.common.plugins import load_plugin
from simmt.features import extending
from simmt.features.butd.published import CAFFE_FILE, FOLDER, VISUAL_GENOME, locate_visual_genome
from simmt.features.extractor import BaseExtractor, EncodedImage
from simmt.features.regions import Regions
from simmt.features.settings import ExtractorSettings

NOISE_WIDTH = 2048


def open_extractor(
    settings: ExtractorSettings, device: torch.device, workspace: Path = Path()
) -> BaseExtractor:
    """Plugins, and weights with a relative path, are looked for in `workspace`."""
    if settings.is_plugin:
        return PluginExtractor(settings, device, workspace)
    if not (name := settings.weights_name):
        return _built_in(settings, device)
    if (workspace / name).exists():
        place = str(workspace / name)
    elif name == VISUAL_GENOME:
        place = str(locate_visual_genome(workspace))
        # That name is the port's, so features of the original say which file made them.
        name = str(FOLDER / CAFFE_FILE) if place.endswith(CAFFE_FILE) else name
    else:
        place = name
    extractor = _built_in(settings.model_copy(update={"weights": place}), device)
    extractor.settings = extractor.settings.model_copy(update={"weights": name})
    return extractor


def _built_in(settings: ExtractorSettings, device: torch.device) -> BaseExtractor:
    # TF32, the default for convolutions on recent GPUs, keeps only three decimal digits.
    torch.backends.cudnn.allow_tf32 = False
    if settings.detector == "noise":
        return NoiseExtractor(settings, device)
    if settings.reads_text:
        from simmt.features.descriptions import DescriptionExtractor

        return DescriptionExtractor(settings, device)
    if settings.detector == "encoder":
        from simmt.features.encoders import EncoderExtractor

        return EncoderExtractor(settings, device)
    if settings.detector == "detr":
        if settings.precision == "int8":
            raise InputError("DETR has no int8. Choose the precision auto or float32.")
        from simmt.features.detr import DetrExtractor

        return DetrExtractor(settings, device)
    if importlib.util.find_spec("detectron2") is None:
        raise InputError(
            "BUTD needs detectron2, which is not installed. Use `./run` from a clone of simmt, "
            "install detectron2 from conda-forge, or choose the detr detector."
        )
    from simmt.features.butd.extractor import ButdExtractor

    return ButdExtractor(settings, device)


class NoiseExtractor(BaseExtractor):
    """A control: regions that tell pictures apart, and say nothing of what is in them.

    They are Gaussian features in random boxes. As with real ones, a picture always gets the same.
    """

    weights_digest = ""
    object_labels = ()

    def __init__(self, settings: ExtractorSettings, device: torch.device) -> None:
        self.width = settings.width or NOISE_WIDTH
        self.settings = settings.model_copy(update={"width": self.width})
        self.device = torch.device("cpu")

    def encode(self, pixels: NDArray[np.uint8]) -> EncodedImage:
        seed = torch.tensor(list(hashlib.sha256(pixels.tobytes()).digest()))
        return EncodedImage(seed.view(1, -1, 1, 1), pixels.shape[1::-1], pixels.shape[1::-1])

    def detect(self, image: EncodedImage) -> Regions:
        rng = np.random.default_rng(image.feature_map.flatten().tolist())
        corners = np.sort(rng.random((self.settings.regions, 2, 2)), axis=1) * image.image_size
        return self.pool(image, corners.reshape(-1, 4).astype(np.float32))

    def pool(self, image: EncodedImage, boxes: NDArray[np.float32]) -> Regions:
        rng = np.random.default_rng([*image.feature_map.flatten().tolist(), *boxes.tobytes()])
        features = rng.standard_normal((len(boxes), self.width), dtype=np.float32)
        return Regions(features, image.image_size, boxes)


def plugin_class(settings: ExtractorSettings, workspace: Path) -> type[extending.Extractor]:
    kind: type[extending.Extractor] = load_plugin(settings.detector, extending.Extractor, workspace)
    return kind


class PluginExtractor(BaseExtractor):
    """Fits a user's extractor to the pipeline's. Its file stands for its weights."""

    object_labels = ()

    def __init__(self, settings: ExtractorSettings, device: torch.device, workspace: Path) -> None:
        kind = plugin_class(settings, workspace)
        self.plugin = kind(
            TypeAdapter(kind.options_type).validate_python(settings.options or {}), device
        )
        self.settings, self.device = settings, device
        files = plugin_fingerprints(settings.model_dump(), workspace)
        self.weights_digest, *self._loaded = files.values()

    def provenance(self) -> dict[str, Any]:
        return super().provenance() | ({"plugin_files": self._loaded} if self._loaded else {})

    def encode(self, pixels: NDArray[np.uint8]) -> EncodedImage:
        size = pixels.shape[1], pixels.shape[0]
        return EncodedImage(torch.tensor(pixels), size, size)

    def detect(self, image: EncodedImage) -> Regions:
        found = self.plugin.detect(image.feature_map.numpy())
        if not (isinstance(found, Regions) and np.ndim(found.features) == 2):
            raise InputError(f"{self.settings.detector} must give Regions of [regions, width].")
        return found

    def pool(self, image: EncodedImage, boxes: NDArray[np.float32]) -> Regions:
        return Regions(self.plugin.pool(image.feature_map.numpy(), boxes), image.image_size, boxes)
