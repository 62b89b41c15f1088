"""Arrays without ids, in which row i belongs to line i of an image list."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.features.boxes import as_boxes
from simmt.features.regions import NO_SIZE, Regions
from simmt.pipeline.corpus.image_files import read_image_list
from simmt.pipeline.extraction.exchange.array_files import StoredArray, open_npy, open_npz, open_pth
from simmt.pipeline.extraction.exchange.axes import ambiguous, as_vectors, evident_side
from simmt.pipeline.extraction.exchange.rows import Row, are_shares, without_padding

# pysimt's names for a store's arrays.
NPZ_NAMES = {
    "features": "features",
    "objects_id": "object_ids",
    "attrs_id": "attr_ids",
    "boxes_and_areas": "boxes",
}


def read_arrays(path: Path, images: Path, channels: str | None, keep_zeros: bool) -> Iterator[Row]:
    arrays = _open(path)
    features, image_ids = arrays["features"], read_image_list(images)
    if features.shape[0] != len(image_ids):
        raise InputError(
            f"{path} has {features.shape[0]:,} rows but {images} names {len(image_ids):,} images. "
            "Give --images the list that the file was made from."
        )
    is_first = (channels or _channel_side(path, arrays)) == "first"
    if len(features.shape) > 2:
        width = features.shape[1 if is_first else -1]
        count = int(np.prod(features.shape[1:])) // width
        notice(f"{path}: {list(features.shape)} is read as {count:,} regions of width {width:,}.")
    else:
        width, count = features.shape[1], 1
    _check_beside(arrays, count)
    rows = _rows(path, arrays, image_ids, is_first)
    return rows if keep_zeros else without_padding(rows)


def _open(path: Path) -> dict[str, StoredArray]:
    if path.suffix.lower() == ".npz":
        return {NPZ_NAMES[key]: each for key, each in open_npz(path, tuple(NPZ_NAMES)).items()}
    return {"features": open_npy(path) if path.suffix.lower() == ".npy" else open_pth(path)}


def _channel_side(path: Path, arrays: dict[str, StoredArray]) -> str:
    features = arrays["features"]
    side = evident_side(sides := features.shape[1:])
    if path.suffix.lower() == ".npz" and len(sides) == 2:
        # pysimt's layout has them last, but a lone array that looks otherwise may not be pysimt's.
        side = None if side == "first" and len(arrays) == 1 else "last"
    if not side:
        raise ambiguous(features.name, features.shape, sides)
    return side


def _check_beside(arrays: dict[str, StoredArray], count: int) -> None:
    """The arrays beside the features. Boxes that cannot be placed on an image are removed."""
    expected = (arrays["features"].shape[0], count)
    for name, array in arrays.items():
        axes = 3 if name == "boxes" else 2
        if name != "features" and (array.shape[:2], len(array.shape)) != (expected, axes):
            raise InputError(
                f"{array.name} has the shape {list(array.shape)}, but the features are of "
                f"{expected[0]:,} images with {count:,} regions. Check --channels, or remove it."
            )
    if (boxes := arrays.get("boxes")) and all(map(are_shares, boxes.rows())):
        notice(f"{boxes.name} is read as x1, y1, x2, y2 in shares of the image's sides.")
    elif boxes:
        del arrays["boxes"]
        notice(
            f"{boxes.name} is left out: it is not x1, y1, x2, y2 in shares of the image's sides, "
            "and the file has no image sizes."
        )


def _rows(
    path: Path, arrays: dict[str, StoredArray], image_ids: list[str], is_first: bool
) -> Iterator[Row]:
    readers = (array.rows() for array in arrays.values())
    for row, (image, *values) in enumerate(zip(image_ids, *readers, strict=True)):
        place, found = f"{path}, row {row} (image {image})", dict(zip(arrays, values, strict=True))
        features = as_vectors(found.pop("features"), is_first)
        others: dict[str, Any] = {
            name: as_boxes(array[:, :4]) if name == "boxes" else _class_ids(array, name, place)
            for name, array in found.items()
        }
        size = (1, 1) if "boxes" in others else NO_SIZE
        yield Row(place, image, Regions(features, size, **others))


def _class_ids(values: NDArray[Any], name: str, place: str) -> NDArray[np.int64]:
    with np.errstate(invalid="ignore"):
        ids = values.astype(np.int64)
    if (ids != values).any():
        raise InputError(f"{place}: {name} are not whole numbers. Mend or remove that array.")
    return ids
