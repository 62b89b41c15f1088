"""Caffe's own resizing and box arithmetic, which its weights are run with.

A box holds both of its corners there, so its sides are one pixel longer than their difference.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torchvision.ops import clip_boxes_to_image, nms

from simmt.features.butd.network import BGR_MEAN, CANDIDATES, SMALLEST_SIDE
from simmt.features.extractor import EncodedImage

SMALLEST_PROPOSAL = 16  # a side, in the original image's pixels


@dataclass(frozen=True)
class CaffeImage(EncodedImage):
    """Its boxes are scaled by the factors that were asked for, not by those of the rounded size."""

    factors: tuple[float, float]

    def to_input_pixels(self, boxes: Tensor) -> Tensor:
        return boxes * boxes.new_tensor(self.factors * 2)

    def to_image_pixels(self, boxes: Tensor) -> Tensor:
        return boxes / boxes.new_tensor(self.factors * 2)


def caffe_input(
    pixels: NDArray[np.uint8], short_side: int, long_side: int
) -> tuple[Tensor, tuple[float, float]]:
    """RGB pixels as [3, rows, columns] of centred BGR, with the factors of the width and height."""
    height, width = pixels.shape[:2]
    scale = short_side / min(height, width)
    if round(scale * max(height, width)) > long_side:
        scale = long_side / max(height, width)
    across, down = (max(scale, SMALLEST_SIDE / side) for side in (width, height))  # a thin strip
    centred = (pixels[..., ::-1] - np.array(BGR_MEAN)).astype(np.float32)
    resized = cv2.resize(centred, None, fx=across, fy=down, interpolation=cv2.INTER_LINEAR)
    return torch.from_numpy(resized).movedim(-1, 0), (across, down)


def caffe_proposals(proposer: Any, image: CaffeImage, count: int) -> Tensor:
    """[proposals, 4] in input pixels, the likeliest first. `proposer` is detectron2's RPN."""
    maps = [image.feature_map.float()]
    (anchors,), ((logits,), (deltas,)) = proposer.anchor_generator(maps), proposer.rpn_head(maps)
    logits, deltas = logits[0].movedim(0, -1).flatten(), deltas[0].movedim(0, -1).reshape(-1, 4)
    boxes = caffe_boxes(deltas, anchors.tensor, image.input_size)
    sides = boxes[:, 2:] - boxes[:, :2] + 1
    is_large = (sides >= SMALLEST_PROPOSAL * boxes.new_tensor(image.factors)).all(dim=1)
    if is_large.any():  # in a picture of a few pixels none is, and Caffe would fail
        boxes, logits = boxes[is_large], logits[is_large]
    best = logits.argsort(descending=True, stable=True)[:CANDIDATES]
    kept = nms(inclusive(boxes[best]), logits[best], proposer.nms_thresh)
    return boxes[best[kept[:count]]]


def caffe_boxes(deltas: Tensor, boxes: Tensor, size: tuple[int, int]) -> Tensor:
    """The boxes moved by their deltas, and cut to an image of that width and height."""
    sides = boxes[:, 2:] - boxes[:, :2] + 1
    centres = deltas[:, :2] * sides + (boxes[:, :2] + sides / 2)
    halves = deltas[:, 2:].exp() * sides / 2
    moved = torch.cat([centres - halves, centres + halves], dim=1)
    inside: Tensor = clip_boxes_to_image(moved, (size[1] - 1, size[0] - 1))
    return inside


def inclusive(boxes: Tensor) -> Tensor:
    """Boxes whose areas, as torchvision measures them, are Caffe's."""
    return boxes + boxes.new_tensor([0, 0, 1, 1])
