"""BUTD in detectron2's own layers, with all proposals through res5 at once."""

from pathlib import Path

import numpy as np
import torch
from detectron2.structures import ImageList
from numpy.typing import NDArray
from torch import Tensor

from simmt.features.butd.checkpoint import (
    Architecture,
    Checkpoint,
    read_checkpoint,
    write_checkpoint,
)
from simmt.features.butd.extractor import select_caffe
from simmt.features.butd.network import FasterRcnn, network_input
from simmt.features.extractor import EncodedImage, numpy_regions, resize
from simmt.features.regions import Regions
from simmt.features.settings import ExtractorSettings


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


class StockButd:
    def __init__(self, weights: Path, device: torch.device) -> None:
        checkpoint = read_checkpoint(str(weights))
        self.sizes, self.device = checkpoint.architecture, device
        self.network = FasterRcnn(self.sizes, self.sizes.proposals).eval()
        self.network.load_state_dict({**self.network.state_dict(), **checkpoint.tensors})
        self.network.to(device)

    @torch.inference_mode()
    def encode(self, pixels: NDArray[np.uint8]) -> EncodedImage:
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
