"""BUTD on one image, beside detectron2's own layers with all proposals through res5 at once."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.structures import ImageList
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from benchmarks.race import BASELINE, Race, Turn, row
from simmt.features.butd.checkpoint import (
    Architecture,
    Checkpoint,
    read_checkpoint,
    write_checkpoint,
)
from simmt.features.butd.extractor import select_caffe
from simmt.features.butd.network import FasterRcnn, network_input
from simmt.features.detectors import open_extractor
from simmt.features.extractor import BaseExtractor, EncodedImage, numpy_regions, resize
from simmt.features.regions import Regions, pairwise_iou
from simmt.features.settings import ExtractorSettings

PRECISIONS = {"butd": "float32", "butd-int8": "int8", "butd-float16": "float16"}
# Five boxes, as shares of the image. A caption mentions four or five.
GOLD_BOXES = (
    np.array([[0, 0, 10, 10], [1, 2, 5, 9], [5, 1, 9, 8], [2, 2, 3, 4], [0, 7, 10, 10]]) / 10
)
GOLD_IMAGES = 3

Pixels = NDArray[np.uint8]


def write_random_weights(path: Path) -> Path:
    torch.manual_seed(0)
    sizes = Architecture()
    tensors = FasterRcnn(sizes, sizes.proposals).state_dict()
    for name, tensor in tensors.items():
        # These keep every layer's outputs near 1, and the classes apart.
        gains = {"stem.conv1.weight": 0.1, "conv3.norm.weight": 0.3, "cls_score.weight": 30.0}
        tensor *= next((gain for end, gain in gains.items() if name.endswith(end)), 1)
    write_checkpoint(path, Checkpoint(tensors, sizes, []))
    return path


def random_image() -> Pixels:
    """Blotches, in the commonest size of Flickr30k, which BUTD sees at 800 x 600."""
    coarse = np.random.default_rng(0).integers(0, 256, (15, 20, 3), np.uint8)
    return np.array(Image.fromarray(coarse).resize((500, 375), Image.Resampling.BICUBIC))


class Stock:
    def __init__(self, weights: Path, device: torch.device) -> None:
        checkpoint = read_checkpoint(str(weights))
        self.sizes, self.device = checkpoint.architecture, device
        self.network = FasterRcnn(self.sizes, self.sizes.proposals).eval()
        self.network.load_state_dict({**self.network.state_dict(), **checkpoint.tensors})
        self.network.to(device)

    @torch.inference_mode()
    def encode(self, pixels: Pixels) -> EncodedImage:
        resized = resize(pixels, self.sizes.short_side, self.sizes.long_side)
        inputs = network_input(resized, self.device)[None].contiguous()
        feature_map = self.network.backbone(inputs)["res4"]
        return EncodedImage(feature_map, pixels.shape[1::-1], resized.shape[1::-1])

    @torch.inference_mode()
    def detect(self, image: EncodedImage) -> Regions:
        sizes = ImageList(image.feature_map, [image.input_size[::-1]])
        (found,), _ = self.network.proposal_generator(sizes, {"res4": image.feature_map})
        features = self._features(image, found.proposal_boxes.tensor)
        boxes = image.to_image_pixels(found.proposal_boxes.tensor)
        logits = self.network.roi_heads.box_predictor.cls_score(features)
        kept = select_caffe(boxes, logits.softmax(dim=1)[:, :-1], ExtractorSettings().regions)
        return numpy_regions(image.image_size, features=features[kept], boxes=boxes[kept])

    @torch.inference_mode()
    def pool(self, image: EncodedImage, boxes: NDArray[np.float32]) -> Regions:
        given = image.to_input_pixels(torch.tensor(boxes, device=self.device))
        return numpy_regions(image.image_size, features=self._features(image, given))

    def _features(self, image: EncodedImage, boxes: Tensor) -> Tensor:
        heads = self.network.roi_heads
        outputs: Tensor = heads.res5(heads.pooler(image.feature_map, [boxes]))
        return outputs.mean(dim=(2, 3))


def _ours(weights: Path, device: torch.device, precision: Any) -> BaseExtractor:
    return open_extractor(ExtractorSettings(weights=str(weights), precision=precision), device)


def _compare(
    race: Race,
    precisions: dict[str, str],
    weights: Path,
    work: Callable[[BaseExtractor | Stock], list[Regions]],
) -> dict[str, dict[str, Any]]:
    found = {}

    def build(name: str) -> Turn:
        is_stock, device = name == BASELINE, race.device
        side = Stock(weights, device) if is_stock else _ours(weights, device, precisions[name])

        def turn() -> float:
            torch.backends.cudnn.allow_tf32 = is_stock  # torch's default, which ours turns off
            found[name] = work(side)
            return len(found[name])

        return turn

    figures = race.run({name: partial(build, name) for name in (BASELINE, *precisions)})
    rate = race.matmul_rate()
    return {
        name: row(figures, name, "images", rate) | agreement(found[name][0], found[BASELINE][0])
        for name in precisions
    }


def agreement(made: Regions, expected: Regions) -> dict[str, Any]:
    """How many of the baseline's regions were chosen too, and the error in their features."""
    ours = theirs = np.arange(len(made))
    if made.boxes is not None and expected.boxes is not None:
        ours, theirs = np.nonzero(pairwise_iou(made.boxes, expected.boxes) > 0.98)
    errors = made.features[ours] - expected.features[theirs]
    return {
        "same_regions": len(set(theirs)),
        "largest_error": float(np.abs(errors).max(initial=0)),
        "relative_error": float(np.linalg.norm(errors) / np.linalg.norm(expected.features[theirs])),
    }


def detection(race: Race, names: Sequence[str], weights: Path, pixels: Pixels) -> dict[str, Any]:
    precisions = {name: PRECISIONS[name] for name in names}
    return _compare(race, precisions, weights, lambda side: [side.detect(side.encode(pixels))])


def gold(race: Race, weights: Path, pixels: Pixels) -> dict[str, Any]:
    boxes = (GOLD_BOXES * (pixels.shape[1::-1] * 2)).astype(np.float32)

    def work(side: BaseExtractor | Stock) -> list[Regions]:
        return [side.pool(side.encode(pixels), boxes) for _ in range(GOLD_IMAGES)]

    return _compare(race, {"gold": "float32"}, weights, work)
