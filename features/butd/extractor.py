"""BUTD inference: propose, describe every proposal, choose."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from detectron2.structures import ImageList
from numpy.typing import NDArray
from torch import Tensor, nn
from torchvision.ops import clip_boxes_to_image

from simmt.features.butd.checkpoint import check_tensors, read_checkpoint
from simmt.features.butd.network import Network, network_input
from simmt.features.butd.selection import select_caffe, select_port
from simmt.features.extractor import EncodedImage, Extractor, numpy_regions, tensor_digest
from simmt.features.kernels import FusedBottleneck, FusedConvolution
from simmt.features.regions import Regions
from simmt.features.resizing import resize
from simmt.features.settings import ExtractorSettings

# The size of res5's output for the regions that pass through it together. At full width that is
# 6 regions on a CPU, which keeps the work in cache.
CHUNK_VALUES = {"cpu": 6 * 2048 * 14 * 14, "cuda": 300 * 2048 * 14 * 14}
SMALLEST_SIDE = 8  # the stem's pooling needs a few pixels


class ButdExtractor(Extractor):
    numerical_code = (
        *("butd/extractor.py", "butd/network.py", "butd/selection.py", "butd/architecture.py"),
        *("extractor.py", "kernels.py", "resizing.py"),
    )

    def __init__(self, settings: ExtractorSettings, device: torch.device) -> None:
        checkpoint = read_checkpoint(settings.weights_name)
        sizes = checkpoint.architecture
        short_side = settings.short_side or sizes.short_side
        proposals = settings.proposals or sizes.proposals
        defaults = {
            "weights": settings.weights_name,
            "short_side": short_side,
            "long_side": settings.long_side or short_side * sizes.long_side // sizes.short_side,
            "proposals": proposals,
        }
        self.settings = settings.model_copy(update=defaults)
        self.device = device
        self.object_labels, self.object_classes = checkpoint.object_labels, sizes.objects

        network = Network(sizes, proposals).eval()
        check_tensors(checkpoint.tensors, network.state_dict(), settings.weights_name)
        network.load_state_dict({**network.state_dict(), **checkpoint.tensors})
        self.weights_digest = tensor_digest(network.state_dict())

        stem = network.backbone.stem
        blocks = [block for stage in network.backbone.stages for block in stage]
        stem_layers = FusedConvolution(stem.conv1, stem.conv1.norm), stem.pool
        self.backbone = nn.Sequential(*stem_layers, *_fuse(blocks)).to(device)
        self.proposer = network.proposal_generator.to(device)
        self.pooler = network.roi_heads.pooler
        self.res5 = nn.Sequential(*_fuse(network.roi_heads.res5)).to(device)
        self.predictor = network.roi_heads.box_predictor.to(device)
        self.width = 32 * sizes.width
        values = CHUNK_VALUES.get(device.type, CHUNK_VALUES["cpu"])
        self.chunk = max(1, values // (self.width * sizes.pooled_side**2))

    @torch.inference_mode()
    def encode(self, pixels: NDArray[np.uint8]) -> EncodedImage:
        assert self.settings.short_side and self.settings.long_side
        resized = resize(pixels, self.settings.short_side, self.settings.long_side)
        for axis in (0, 1):  # a thin strip is stretched; boxes are scaled by each side's own factor
            if resized.shape[axis] < SMALLEST_SIDE:
                resized = resized.repeat(math.ceil(SMALLEST_SIDE / resized.shape[axis]), axis)
        feature_map = self.backbone(network_input(resized, self.device)[None]).contiguous()
        return EncodedImage(feature_map, pixels.shape[1::-1], resized.shape[1::-1])

    @torch.inference_mode()
    def propose(self, image: EncodedImage) -> Tensor:
        """[proposals, 4] in input pixels, the likeliest first."""
        sizes = ImageList(image.feature_map, [image.input_size[::-1]])
        (found,), _ = self.proposer(sizes, {"res4": image.feature_map})
        boxes: Tensor = found.proposal_boxes.tensor
        return boxes

    @torch.inference_mode()
    def detect(self, image: EncodedImage) -> Regions:
        proposals = self.propose(image)
        features = self._features(image, proposals)
        probabilities = self.predictor.cls_score(features).softmax(dim=1)[:, :-1]
        if self.settings.selection == "caffe":
            boxes = image.to_image_pixels(proposals)
            kept = select_caffe(boxes, probabilities, self.settings.regions)
            return self._describe(image, features[kept], boxes[kept], caffe_attributes=True)
        confidences, objects = probabilities.max(dim=1)
        deltas = self.predictor.bbox_pred(features).unflatten(1, (-1, 4))
        own_deltas = deltas[torch.arange(len(deltas)), objects]
        refined = self.predictor.box2box_transform.apply_deltas(own_deltas, proposals)
        refined = clip_boxes_to_image(refined, image.input_size[::-1])
        kept = select_port(refined, confidences, self.settings.regions)
        boxes = clip_boxes_to_image(image.to_image_pixels(refined[kept]), image.image_size[::-1])
        return self._describe(image, features[kept], boxes)

    @torch.inference_mode()
    def pool(self, image: EncodedImage, boxes: NDArray[np.float32]) -> Regions:
        given = torch.tensor(boxes, device=self.device)
        return self._describe(image, self._features(image, image.to_input_pixels(given)), given)

    def _features(self, image: EncodedImage, boxes: Tensor) -> Tensor:
        features = boxes.new_empty(len(boxes), self.width)
        for start in range(0, len(boxes), self.chunk):
            rows = slice(start, start + self.chunk)
            pooled = self.pooler(image.feature_map, [boxes[rows]])
            features[rows] = self.res5(pooled).mean(dim=(2, 3))
        return features

    def _describe(
        self, image: EncodedImage, features: Tensor, boxes: Tensor, caffe_attributes: bool = False
    ) -> Regions:
        logits = self.predictor.cls_score(features)
        object_confs, object_ids = logits.softmax(dim=1)[:, :-1].max(dim=1)
        attributes = self.predictor.attribute_logits(features, logits.argmax(dim=1))
        # Caffe drops "no attribute" after the softmax, and the port before it.
        shares = (
            attributes.softmax(1)[:, :-1] if caffe_attributes else attributes[:, :-1].softmax(1)
        )
        attr_confs, attr_ids = shares.max(dim=1)
        return numpy_regions(
            image.image_size,
            features=features,
            boxes=boxes,
            object_ids=object_ids,
            object_confs=object_confs,
            attr_ids=attr_ids,
            attr_confs=attr_confs,
        )


def _fuse(blocks: Iterable[Any]) -> list[nn.Module]:
    return [
        FusedBottleneck(
            [(layer, layer.norm) for layer in (block.conv1, block.conv2, block.conv3)],
            (block.shortcut, block.shortcut.norm) if block.shortcut else None,
        )
        for block in blocks
    ]
