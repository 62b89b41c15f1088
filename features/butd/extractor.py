"""BUTD inference: propose, describe every proposal, and choose by one of the published rules."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from detectron2.structures import ImageList
from numpy.typing import NDArray
from torch import Tensor, nn
from torchvision.ops import box_iou, clip_boxes_to_image, nms

from simmt.features.butd.caffe import (
    CaffeImage,
    caffe_boxes,
    caffe_input,
    caffe_proposals,
    inclusive,
)
from simmt.features.butd.checkpoint import check_tensors, read_checkpoint
from simmt.features.butd.head import CpuHead, Head
from simmt.features.butd.network import SMALLEST_SIDE, FasterRcnn, network_input
from simmt.features.extractor import (
    BaseExtractor,
    EncodedImage,
    numpy_regions,
    precision_on,
    resize,
    tensor_digest,
)
from simmt.features.kernels import (
    FusedBottleneck,
    FusedConvolution,
    FusedResNet,
    speed_up_linear_layers,
)
from simmt.features.regions import Regions
from simmt.features.settings import ExtractorSettings
from simmt.features.threads import running

CAFFE_OVERLAP = 0.3
CAFFE_CONFIDENCE = 0.2
PORT_OVERLAPS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
# The size of res5's output for the regions that pass through it together.
CHUNK_VALUES = {"cpu": 30 * 2048 * 14 * 14, "cuda": 300 * 2048 * 14 * 14}


class ButdExtractor(BaseExtractor):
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

        network = FasterRcnn(sizes, proposals).eval()
        check_tensors(checkpoint.tensors, network.state_dict(), settings.weights_name)
        network.load_state_dict({**network.state_dict(), **checkpoint.tensors})
        self.is_caffe = checkpoint.is_caffe
        # The port may hold the very same numbers, and it computes other features from them.
        arithmetic = {"Caffe's arithmetic": torch.ones(1)} if self.is_caffe else {}
        self.weights_digest = tensor_digest(network.state_dict() | arithmetic)

        precision = precision_on(device, settings.precision)
        self.in_bfloat16 = precision == "bfloat16"
        self.backbone = running(_fused_backbone(network.backbone), device, precision)
        self.proposer = network.proposal_generator.to(device)
        self.head = _head(network, sizes.pooled_side, device, precision)
        self.predictor = network.roi_heads.box_predictor.to(device)
        if device.type == "cpu":
            speed_up_linear_layers(self.predictor)
        self.width = 32 * sizes.width
        values = CHUNK_VALUES.get(device.type, CHUNK_VALUES["cpu"])
        self.chunk = max(1, values // (self.width * sizes.pooled_side**2))

    @torch.inference_mode()
    def encode(self, pixels: NDArray[np.uint8]) -> EncodedImage:
        """Never in bfloat16, which would move proposals across the edges of RoIPool's cells.

        Given boxes take the same map, so their features are the same with or without a detection.
        """
        assert self.settings.short_side and self.settings.long_side
        if self.is_caffe:
            image, factors = caffe_input(pixels, self.settings.short_side, self.settings.long_side)
            feature_map = self.backbone(image.to(self.device)[None])
            input_size = image.shape[2], image.shape[1]
            return CaffeImage(feature_map, pixels.shape[1::-1], input_size, factors)
        resized = resize(pixels, self.settings.short_side, self.settings.long_side)
        for axis in (0, 1):  # a thin strip is stretched; boxes are scaled by each side's own factor
            if resized.shape[axis] < SMALLEST_SIDE:
                resized = resized.repeat(math.ceil(SMALLEST_SIDE / resized.shape[axis]), axis)
        feature_map = self.backbone(network_input(resized, self.device)[None])
        return EncodedImage(feature_map, pixels.shape[1::-1], resized.shape[1::-1])

    @torch.inference_mode()
    def propose(self, image: EncodedImage) -> Tensor:
        """[proposals, 4] in input pixels, the likeliest first."""
        if isinstance(image, CaffeImage):
            assert self.settings.proposals
            return caffe_proposals(self.proposer, image, self.settings.proposals)
        sizes = ImageList(image.feature_map, [image.input_size[::-1]])
        (found,), _ = self.proposer(sizes, {"res4": image.feature_map.float()})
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
        if self.is_caffe:
            refined = caffe_boxes(own_deltas, proposals, image.input_size)
        else:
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
        if not len(boxes):
            return boxes.new_empty(0, self.width)
        feature_map = image.feature_map.bfloat16() if self.in_bfloat16 else image.feature_map
        features: Tensor = self.head(feature_map, boxes, self.chunk)
        return features

    def _describe(
        self, image: EncodedImage, features: Tensor, boxes: Tensor, caffe_attributes: bool = False
    ) -> Regions:
        logits = self.predictor.cls_score(features)
        object_confs, object_ids = logits.softmax(dim=1)[:, :-1].max(dim=1)
        attributes = self.predictor.attribute_logits(features, logits.argmax(dim=1))
        # Caffe drops "no attribute" after the softmax, and the port before it.
        if caffe_attributes or self.is_caffe:
            shares = attributes.softmax(1)[:, :-1]
        else:
            shares = attributes[:, :-1].softmax(1)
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


def select_caffe(boxes: Tensor, probabilities: Tensor, count: int) -> Tensor:
    """Rows chosen by the rule of the paper's extractor, for boxes in original pixels."""
    confidences = caffe_confidences(boxes, probabilities, count)
    confident = (confidences >= CAFFE_CONFIDENCE).nonzero()[:, 0]
    if len(confident) == count:
        return confident
    return confidences.argsort(descending=True, stable=True)[:count]


def caffe_confidences(boxes: Tensor, probabilities: Tensor, count: int) -> Tensor:
    """Each box's best probability among the classes in whose NMS it survives, or 0.

    boxes: [boxes, 4]; probabilities: [boxes, classes]. All classes take each step together.
    A value under both the threshold and the `count` best may be too low, as it chooses nothing.
    """
    spares = box_iou(inclusive(boxes), inclusive(boxes)) < CAFFE_OVERLAP
    remaining = probabilities.T.clone(memory_format=torch.contiguous_format)
    confidences = boxes.new_zeros(len(boxes))
    for _ in range(len(boxes)):
        best, survivors = remaining.max(dim=1)
        least = confidences.topk(min(count, len(boxes))).values[-1].clamp(max=CAFFE_CONFIDENCE)
        if not ((best >= least) & (best > 0)).any():
            break
        confidences.scatter_reduce_(0, survivors, best, "amax")
        remaining *= spares[survivors]  # a survivor overlaps itself, so it leaves too
    return confidences


def select_port(boxes: Tensor, confidences: Tensor, count: int) -> Tensor:
    """Rows that survive the strictest class-agnostic NMS that leaves `count`."""
    for overlap in PORT_OVERLAPS:
        kept: Tensor = nms(boxes, confidences, overlap)
        if len(kept) >= count:
            break
    return kept[:count]


def _fused_backbone(resnet: Any) -> FusedResNet:
    stem, blocks = resnet.stem, _fuse(block for stage in resnet.stages for block in stage)
    return FusedResNet(FusedConvolution(stem.conv1, stem.conv1.norm), stem.pool, blocks)


def _head(network: FasterRcnn, side: int, device: torch.device, precision: str) -> nn.Module:
    blocks = _fuse(network.roi_heads.res5)
    if precision == "float16":
        return Head(blocks, side).to(device, torch.float16)
    if device.type == "cpu" and CpuHead.suits(side):
        return CpuHead(blocks, side)
    return Head(blocks, side).to(device)


def _fuse(blocks: Iterable[Any]) -> list[FusedBottleneck]:
    return [
        FusedBottleneck(
            [(layer, layer.norm) for layer in (block.conv1, block.conv2, block.conv3)],
            (block.shortcut, block.shortcut.norm) if block.shortcut else None,
        )
        for block in blocks
    ]
