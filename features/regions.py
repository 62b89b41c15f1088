"""What an extractor finds in one image, and arithmetic on its XYXY boxes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# The arrays that an extractor may give beside the features, with their stored types.
OPTIONAL_ARRAYS = {
    "boxes": "float32",
    "object_ids": "int64",
    "object_confs": "float32",
    "attr_ids": "int64",
    "attr_confs": "float32",
}
NO_SIZE = (0, 0)  # the `image_size` of imported features that came without boxes


@dataclass(frozen=True, eq=False)
class Regions:
    """Any number of feature vectors, one row a region. What the source lacks is None."""

    features: NDArray[Any]  # [regions, width]
    image_size: tuple[int, int]  # width, height
    boxes: NDArray[np.float32] | None = None  # [regions, 4], XYXY in pixels of `image_size`
    object_ids: NDArray[np.int64] | None = None
    object_confs: NDArray[np.float32] | None = None
    attr_ids: NDArray[np.int64] | None = None
    attr_confs: NDArray[np.float32] | None = None
    provenance: dict[str, Any] | None = None  # that of the store that they were read from

    def __len__(self) -> int:
        return len(self.features)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The arrays that are present, by name."""
        named = {name: getattr(self, name) for name in ("features", *OPTIONAL_ARRAYS)}
        return {name: array for name, array in named.items() if array is not None}

    def take(self, rows: NDArray[np.intp]) -> "Regions":
        chosen: dict[str, Any] = {name: array[rows] for name, array in self.arrays().items()}
        return replace(self, **chosen)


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
