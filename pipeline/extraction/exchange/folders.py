"""Folders with one .npy or .npz for each image, which is named after it."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.features.regions import NO_SIZE, Regions
from simmt.pipeline.corpus.image_files import image_id
from simmt.pipeline.extraction.exchange.array_files import load_member, load_npy, member_names
from simmt.pipeline.extraction.exchange.axes import ambiguous, as_vectors, evident_side
from simmt.pipeline.extraction.exchange.rows import MAX_NUMBER, Row, check_boxes

SUFFIXES = (".npy", ".npz")
FEATURE_NAMES = ("x", "features", "feat", "arr_0")  # the last is np.savez's for an unnamed array
BOX_NAMES = ("bbox", "boxes")
SIZE_NAMES = ("image_w", "image_h")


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


def read_files(files: Iterable[tuple[str, Path]], channels: str | None) -> Iterator[Row]:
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
            yield Row(str(path), image, Regions(features, size, boxes))
        else:
            unplaced += boxes is not None
            yield Row(str(path), image, Regions(features, NO_SIZE))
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
