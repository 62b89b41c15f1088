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
from simmt.pipeline.corpus.multi30k import read_image_list
from simmt.pipeline.extraction.exchange.array_files import StoredArray, open_npy, open_npz, open_pth
from simmt.pipeline.extraction.exchange.rows import Row

# pysimt's names for a store's arrays.
NPZ_NAMES = {
    "features": "features",
    "objects_id": "object_ids",
    "attrs_id": "attr_ids",
    "boxes_and_areas": "boxes",
}
# An axis this long holds channels, if the other end of the array is short enough for regions.
FEWEST_CHANNELS, MOST_REGIONS = 512, 200
SHARE_TOLERANCE = 0.01


def read_arrays(path: Path, images: Path, channels: str | None, keep_zeros: bool) -> Iterator[Row]:
    arrays = _open(path)
    features, image_ids = arrays["features"], read_image_list(images)
    if features.shape[0] != len(image_ids):
        raise InputError(
            f"{path} has {features.shape[0]:,} rows but {images} names {len(image_ids):,} images. "
            "Give --images the list that the file was made from."
        )
    is_pysimt = path.suffix.lower() == ".npz" and len(features.shape) == 3
    is_first = (channels or ("last" if is_pysimt else _channel_side(features))) == "first"
    if len(features.shape) > 2:
        width = features.shape[1 if is_first else -1]
        count = int(np.prod(features.shape[1:])) // width
        notice(f"{path}: {list(features.shape)} is read as {count:,} regions of width {width:,}.")
    else:
        width, count = features.shape[1], 1
    _check_beside(arrays, count)
    return _rows(path, arrays, image_ids, width, is_first, keep_zeros)


def _open(path: Path) -> dict[str, StoredArray]:
    if path.suffix.lower() == ".npz":
        return {NPZ_NAMES[key]: each for key, each in open_npz(path, tuple(NPZ_NAMES)).items()}
    return {"features": open_npy(path) if path.suffix.lower() == ".npy" else open_pth(path)}


def _channel_side(array: StoredArray) -> str:
    sides = array.shape[1:]
    if len(sides) == 1:
        return "last"
    if len(sides) == 3 and (sides[0] == sides[1]) != (sides[1] == sides[2]):  # a square grid
        return "last" if sides[0] == sides[1] else "first"
    if sides[0] >= FEWEST_CHANNELS and max(sides[1:]) <= MOST_REGIONS:
        return "first"
    if sides[-1] >= FEWEST_CHANNELS and max(sides[:-1]) <= MOST_REGIONS:
        return "last"
    raise InputError(
        f"{array.name} has the shape {list(array.shape)}, so a region's vector may have "
        f"{sides[0]} or {sides[-1]} values. Say which with --channels first or --channels last."
    )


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
    if (boxes := arrays.get("boxes")) and all(map(_are_shares, boxes.rows())):
        notice(f"{boxes.name} is read as x1, y1, x2, y2 in shares of the image's sides.")
    elif boxes:
        del arrays["boxes"]
        notice(
            f"{boxes.name} is left out: it is not x1, y1, x2, y2 in shares of the image's sides, "
            "and the file has no image sizes."
        )


def _are_shares(boxes: NDArray[Any]) -> bool:
    corners = boxes[:, :4]
    is_inside = (np.abs(corners - 0.5) <= 0.5 + SHARE_TOLERANCE).all()
    return bool(corners.shape[1] == 4 and is_inside and (corners[:, :2] <= corners[:, 2:]).all())


def _rows(
    path: Path,
    arrays: dict[str, StoredArray],
    image_ids: list[str],
    width: int,
    is_first: bool,
    keep_zeros: bool,
) -> Iterator[Row]:
    padding = 0
    readers = (array.rows() for array in arrays.values())
    for row, (image, *values) in enumerate(zip(image_ids, *readers, strict=True)):
        place, found = f"{path}, row {row} (image {image})", dict(zip(arrays, values, strict=True))
        given = found.pop("features")
        vectors = given.reshape(width, -1).T if is_first else given.reshape(-1, width)
        is_half = vectors.dtype.kind == "f" and vectors.dtype.itemsize == 2
        with np.errstate(over="ignore", invalid="ignore"):  # what is not finite is named later
            features = vectors.astype(np.float16 if is_half else np.float32)
            filled = np.flatnonzero(features.any(axis=1))
        others: dict[str, Any] = {
            name: as_boxes(array[:, :4]) if name == "boxes" else _class_ids(array, name, place)
            for name, array in found.items()
        }
        regions = Regions(features, (1, 1) if "boxes" in others else NO_SIZE, **others)
        if not keep_zeros:
            regions = regions.take(filled)
            padding += len(features) - len(regions)
        yield Row(place, image, regions)
    if padding:
        notice(f"{path}: {padding:,} all-zero regions are left out as padding (see --keep-zeros).")


def _class_ids(values: NDArray[Any], name: str, place: str) -> NDArray[np.int64]:
    with np.errstate(invalid="ignore"):
        ids = values.astype(np.int64)
    if (ids != values).any():
        raise InputError(f"{place}: {name} are not whole numbers. Mend or remove that array.")
    return ids
