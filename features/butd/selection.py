"""The two published rules for choosing regions among the proposals."""

import torch
from torch import Tensor
from torchvision.ops import box_iou, nms

CAFFE_OVERLAP = 0.3
CAFFE_CONFIDENCE = 0.2
PORT_OVERLAPS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def caffe_confidences(boxes: Tensor, probabilities: Tensor) -> Tensor:
    """Each box's best probability among the classes in whose NMS it survives, or 0.

    boxes: [boxes, 4]; probabilities: [boxes, classes]. All classes take each step together.
    """
    inclusive = boxes + boxes.new_tensor([0, 0, 1, 1])  # Caffe counts both edge pixels
    spares = box_iou(inclusive, inclusive) < CAFFE_OVERLAP
    spares.fill_diagonal_(True)
    ranking = probabilities.argsort(dim=0, descending=True, stable=True)
    alive = torch.ones_like(probabilities.T, dtype=torch.bool).contiguous()  # [classes, boxes]
    for candidates in ranking:
        # A survivor overlaps no better survivor, so it can only remove worse boxes.
        is_dead = ~alive.gather(1, candidates[:, None])
        alive &= spares[candidates] | is_dead
    return (probabilities * alive.T).amax(dim=1)


def select_caffe(boxes: Tensor, probabilities: Tensor, count: int) -> Tensor:
    """Rows chosen by the rule of the paper's extractor, for boxes in original pixels."""
    confidences = caffe_confidences(boxes, probabilities)
    confident = (confidences >= CAFFE_CONFIDENCE).nonzero()[:, 0]
    if len(confident) == count:
        return confident
    return confidences.argsort(descending=True, stable=True)[:count]


def select_port(boxes: Tensor, confidences: Tensor, count: int) -> Tensor:
    """Rows that survive the strictest class-agnostic NMS that leaves `count`."""
    for overlap in PORT_OVERLAPS:
        kept: Tensor = nms(boxes, confidences, overlap)
        if len(kept) >= count:
            break
    return kept[:count]
