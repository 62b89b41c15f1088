"""A control: regions that tell pictures apart, and say nothing of what is in them."""

import hashlib

import numpy as np
import torch
from numpy.typing import NDArray

from simmt.features.extractor import EncodedImage, Extractor
from simmt.features.regions import Regions
from simmt.features.settings import ExtractorSettings

WIDTH = 2048


class NoiseExtractor(Extractor):
    """Gaussian features in random boxes. As with real ones, a picture always gets the same."""

    weights_digest = ""
    object_labels = ()

    def __init__(self, settings: ExtractorSettings, device: torch.device) -> None:
        self.width = settings.width or WIDTH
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
