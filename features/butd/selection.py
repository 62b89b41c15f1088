"""The two published rules for choosing regions among the proposals."""

import torch
from torch import Tensor
from torchvision.ops import box_iou, nms

CAFFE_OVERLAP = 0.3
CAFFE_CONFIDENCE = 0.2
PORT_OVERLAPS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def caffe_confidences(boxes: Tensor, probabilities: Tensor, count: int) -> Tensor:
    """Each box's best probability among the classes in whose NMS it survives, or 0.

    boxes: [boxes, 4]; probabilities: [boxes, classes]. All classes take each step together.
    A value under both the threshold and the `count` best may be too low, as it chooses nothing.
    """
    inclusive = boxes + boxes.new_tensor([0, 0, 1, 1])  # Caffe counts both edge pixels
    spares = box_iou(inclusive, inclusive) < CAFFE_OVERLAP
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


def select_caffe(boxes: Tensor, probabilities: Tensor, count: int) -> Tensor:
    """Rows chosen by the rule of the paper's extractor, for boxes in original pixels."""
    confidences = caffe_confidences(boxes, probabilities, count)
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
