"""Arithmetic on XYXY boxes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def as_boxes(boxes: ArrayLike) -> NDArray[np.float32]:
    return np.asarray(boxes, dtype=np.float32).reshape(-1, 4)


def rescale(boxes: ArrayLike, old: tuple[int, int], new: tuple[int, int]) -> NDArray[np.float32]:
    """Boxes on an image of size `old` (width, height), carried to one of size `new`."""
    factors = np.array([new[0] / old[0], new[1] / old[1]] * 2)
    return as_boxes(as_boxes(boxes) * factors)


def areas(boxes: NDArray[Any]) -> NDArray[np.float64]:
    sides: NDArray[np.float64] = np.maximum(boxes[..., 2:] - boxes[..., :2], 0).astype(np.float64)
    return sides[..., 0] * sides[..., 1]


def intersections(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.float64]:
    """The areas that they share, [len(first), len(second)]."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    return areas(np.concatenate([low, high], axis=-1))


def pairwise_iou(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.float64]:
    """Intersection over union, [len(first), len(second)]; 0 for two empty boxes."""
    shared = intersections(first, second)
    union = areas(first)[:, None] + areas(second)[None, :] - shared
    return shared / np.maximum(union, 1e-12)
