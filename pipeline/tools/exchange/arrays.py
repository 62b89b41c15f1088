"""Features in arrays: a folder with a file for each image, or one array with a row for each.

Neither says which axis holds the channels, so that is worked out where the shape shows it.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.features.regions import NO_SIZE, Regions, as_boxes
from simmt.pipeline.corpus.image_files import image_id, read_image_list
from simmt.pipeline.tools.exchange.array_files import (
    StoredArray,
    load_member,
    load_npy,
    member_names,
    open_npy,
    open_npz,
    open_pth,
)
from simmt.pipeline.tools.exchange.rows import (
    MAX_NUMBER,
    ImageRow,
    are_shares,
    check_boxes,
    without_padding,
)

# An axis this long holds channels, if the other end of the array is short enough for regions.
FEWEST_CHANNELS, MOST_REGIONS = 512, 200
NARROW_WIDTHS = (96, 128, 160, 192)  # of small encoders, whose cells may outnumber their channels
SUFFIXES = (".npy", ".npz")
FEATURE_NAMES = ("x", "features", "feat", "arr_0")  # the last is np.savez's for an unnamed array
BOX_NAMES = ("bbox", "boxes")
SIZE_NAMES = ("image_w", "image_h")
# pysimt's names for a store's arrays.
NPZ_NAMES = {
    "features": "features",
    "objects_id": "object_ids",
    "attrs_id": "attr_ids",
    "boxes_and_areas": "boxes",
}


def files_of(folder: Path) -> list[tuple[str, Path]]:
    """Each file with its image's id."""
    names = sorted(path.name for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
    if not (files := [folder / name for name in names if not name.startswith(".")]):
        raise InputError(
            f"{folder} has no .npy or .npz files. Name the folder that holds one for each image."
        )
    if unprintable := [file for file in files if not file.name.isprintable()]:
        raise InputError(f"{os.fsencode(unprintable[0])!r} is no image's name in UTF-8. Rename it.")
    return [(image_id(file.stem), file) for file in files]


def read_files(files: Iterable[tuple[str, Path]], channels: str | None) -> Iterator[ImageRow]:
    """The first file decides the axis for all, since the number of regions may vary."""
    unplaced = 0
    for index, (image, path) in enumerate(files):
        array, boxes, size = _load(path)
        if not (channels := channels or _side(array.shape, boxes)):
            raise ambiguous(path, array.shape, array.shape)
        if not array.ndim or not array.shape[0 if channels == "first" else -1]:
            raise InputError(f"{path} has the shape {list(array.shape)}. Save vectors in it.")
        features = as_vectors(array, channels == "first")
        if index == 0:
            count, width = features.shape
            notice(f"{path}: {list(array.shape)} is read as {count:,} regions of width {width:,}.")
        if boxes is not None and boxes.shape != (len(features), 4):
            raise InputError(
                f"{path} has boxes of the shape {list(boxes.shape)} for {len(features):,} regions. "
                "Check --channels, or save x1, y1, x2, y2 for each region."
            )
        if boxes is not None and size:
            check_boxes(boxes, size, str(path), "Swap image_w and image_h.")
            yield ImageRow(str(path), image, Regions(features, size, boxes))
        else:
            unplaced += boxes is not None
            yield ImageRow(str(path), image, Regions(features, NO_SIZE))
    if unplaced:
        notice(f"The boxes of {unplaced:,} files are left out, as they lack image_w and image_h.")


def _side(shape: tuple[int, ...], boxes: NDArray[Any] | None) -> str | None:
    if len(shape) == 2 and shape[0] != shape[1] and boxes is not None and boxes.ndim == 2:
        return "first" if shape[1] == len(boxes) else "last"
    return evident_side(shape) if shape else "last"


def _load(path: Path) -> tuple[NDArray[Any], NDArray[np.float32] | None, tuple[int, int] | None]:
    """Features, boxes and the image's size. The rest, such as a pickled `info`, stays unread."""
    if path.suffix.lower() == ".npy":
        return _unbatched(load_npy(path)), None, None
    names = member_names(path)
    if not (found := [name for name in FEATURE_NAMES if name in names]):
        raise InputError(
            f"{path} has no array `x` or `features`, only {', '.join(names) or 'other files'}. "
            "Save the features under one of those names."
        )
    boxes = next((load_member(path, name) for name in BOX_NAMES if name in names), None)
    size = None
    if boxes is not None:
        with np.errstate(over="ignore", invalid="ignore"):  # what is not finite is named later
            boxes = _unbatched(boxes).astype(np.float32)
        if all(name in names for name in SIZE_NAMES):
            size = (_length(path, "image_w"), _length(path, "image_h"))
    return _unbatched(load_member(path, found[0])), boxes, size


def _unbatched(array: NDArray[Any]) -> NDArray[Any]:
    """A network's output often keeps the axis of its batch of one image."""
    return array[0] if array.ndim > 2 and len(array) == 1 else array


def _length(path: Path, name: str) -> int:
    value = load_member(path, name)
    if value.size != 1 or not 1 <= value.item() <= MAX_NUMBER or value.item() % 1:
        raise InputError(
            f"{path}: {name} is not a whole number from 1 to {MAX_NUMBER:,}. Make that file again."
        )
    return int(value.item())


def read_arrays(
    path: Path, images: Path, channels: str | None, keep_zeros: bool
) -> Iterator[ImageRow]:
    """The array has no ids: row i belongs to line i of the list `images`."""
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
) -> Iterator[ImageRow]:
    readers = (array.rows() for array in arrays.values())
    for row, (image, *values) in enumerate(zip(image_ids, *readers, strict=True)):
        place, found = f"{path}, row {row} (image {image})", dict(zip(arrays, values, strict=True))
        features = as_vectors(found.pop("features"), is_first)
        others: dict[str, Any] = {
            name: as_boxes(array[:, :4]) if name == "boxes" else _class_ids(array, name, place)
            for name, array in found.items()
        }
        size = (1, 1) if "boxes" in others else NO_SIZE
        yield ImageRow(place, image, Regions(features, size, **others))


def _class_ids(values: NDArray[Any], name: str, place: str) -> NDArray[np.int64]:
    with np.errstate(invalid="ignore"):
        ids = values.astype(np.int64)
    if (ids != values).any():
        raise InputError(f"{place}: {name} are not whole numbers. Mend or remove that array.")
    return ids


def evident_side(sides: tuple[int, ...]) -> str | None:
    """`first` or `last` for the shape of one image's array, or None where it may be either."""
    if len(sides) == 1:
        return "last"
    if len(sides) == 3 and (sides[0] == sides[1]) != (sides[1] == sides[2]):  # a square grid
        return "last" if sides[0] == sides[1] else "first"
    is_usual = sides[-1] > sides[0] and sides[-1] % 128 == 0  # regions, and then a round width
    if len(sides) == 2 and not is_usual and _may_be_width(*sorted(sides)):
        return None
    if sides[0] >= FEWEST_CHANNELS and max(sides[1:]) <= MOST_REGIONS:
        return "first"
    if sides[-1] >= FEWEST_CHANNELS and max(sides[:-1]) <= MOST_REGIONS:
        return "last"
    return None


def _may_be_width(shorter: int, longer: int) -> bool:
    """Networks have round widths, so a round number beside one that is not may be the width."""
    return shorter in NARROW_WIDTHS or (shorter % 16 == 0 and longer % 128 != 0)


def ambiguous(name: object, shape: tuple[int, ...], sides: tuple[int, ...]) -> InputError:
    return InputError(
        f"{name} has the shape {list(shape)}, so a region's vector may have "
        f"{sides[0]} or {sides[-1]} values. Say which with --channels first or --channels last."
    )


def as_vectors(array: NDArray[Any], is_first: bool) -> NDArray[Any]:
    """[regions, width]. float16 stays, and all else becomes float32."""
    vectors = np.moveaxis(array, 0, -1) if is_first else array
    is_half = array.dtype.kind == "f" and array.dtype.itemsize == 2
    with np.errstate(over="ignore", invalid="ignore"):  # what is not finite is named later
        return vectors.reshape(-1, vectors.shape[-1]).astype(np.float16 if is_half else np.float32)
