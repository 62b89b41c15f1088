"""One image as a reader finds it, and the checks that hold for every format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.features.regions import Regions
from simmt.pipeline.runtime.cache import content_key

MAX_IMAGE_BYTES = 2**27  # 36 regions of 2,048 values take 2**18
MAX_NUMBER = 1_000_000  # of an image's regions, and of the pixels of its side
OVERHANG = 1.05  # how far a box may pass the image's side by rounding and regression
SHARE_TOLERANCE = 0.01


class ImageRow(NamedTuple):
    place: str  # the file and its line or row
    image: str
    regions: Regions


def checked(rows: Iterable[ImageRow], labels: Sequence[str]) -> Iterator[ImageRow]:
    """Rows that fit one store. An image that is repeated exactly comes once."""
    seen: dict[str, tuple[str, str]] = {}
    repeats = 0
    for row in _alike(rows):
        _check_values(row, labels)
        key = content_key(*(array.tobytes() for array in row.regions.arrays().values()))
        if row.image not in seen:
            seen[row.image] = row.place, key
            yield row
        elif seen[row.image][1] == key:
            repeats += 1
        else:
            raise InputError(
                f"{row.place}: image {row.image} has other regions in {seen[row.image][0]}. "
                "Keep one, or check that the images are listed in the order of the rows."
            )
    if repeats:
        notice(f"{repeats:,} rows repeat an earlier image exactly, and are stored once.")


def without_padding(rows: Iterable[ImageRow]) -> Iterator[ImageRow]:
    padding = 0
    for row in rows:
        with np.errstate(invalid="ignore"):  # what is not finite is named later
            filled = np.flatnonzero(row.regions.features.any(axis=1))
        padding += len(row.regions) - len(filled)
        yield row._replace(regions=row.regions.take(filled))
    if padding:
        notice(f"{padding:,} all-zero regions are left out as padding (see --keep-zeros).")


def are_shares(boxes: NDArray[Any]) -> bool:
    """Whether the first four columns can be x1, y1, x2, y2 in shares of the image's sides."""
    corners = boxes[:, :4]
    is_inside = (np.abs(corners - 0.5) <= 0.5 + SHARE_TOLERANCE).all()
    return bool(corners.shape[1] == 4 and is_inside and (corners[:, :2] <= corners[:, 2:]).all())


def check_boxes(boxes: NDArray[Any], size: tuple[int, int], place: str, if_swapped: str) -> None:
    if (boxes[:, 2:] < boxes[:, :2]).any():
        raise InputError(f"{place}: a box ends before it starts. Write boxes as x1, y1, x2, y2.")
    sides = OVERHANG * np.array(size) + 1
    if (boxes[:, 2:] > sides).any() and (boxes[:, 2:] <= sides[::-1]).all():
        raise InputError(
            f"{place}: the boxes fit an image of {size[1]}x{size[0]}, not {size[0]}x{size[1]}. "
            f"{if_swapped}"
        )


def _alike(rows: Iterable[ImageRow]) -> Iterator[ImageRow]:
    """The first image with regions decides the arrays; one without any cannot show its width."""
    first: ImageRow | None = None
    waiting: list[ImageRow] = []
    for row in rows:
        if len(row.regions):
            first = first or row
            if _form(row.regions) != _form(first.regions):
                raise InputError(
                    f"{row.place} has {_form(row.regions)}, but {first.place} has "
                    f"{_form(first.regions)}. Import the output of one detector at a time."
                )
        waiting.append(row)
        if first:
            none = first.regions.take(np.arange(0))
            for each in waiting:
                empty = replace(none, image_size=each.regions.image_size)
                yield each if len(each.regions) else each._replace(regions=empty)
            waiting.clear()


def _form(regions: Regions) -> str:
    others = ", ".join(name for name in regions.arrays() if name != "features")
    return f"features of width {regions.features.shape[1]} with {others or 'nothing else'}"


def _check_values(row: ImageRow, labels: Sequence[str]) -> None:
    for name, array in row.regions.arrays().items():
        if not np.isfinite(array).all():
            raise InputError(f"{row.place}: {name} holds NaN or infinity. Make that row again.")
        if name.endswith("_ids") and (array < 0).any():
            raise InputError(f"{row.place}: {name} holds {array.min()}. Classes count from 0.")
    ids = row.regions.object_ids
    if labels and ids is not None and (ids >= len(labels)).any():
        raise InputError(
            f"{row.place} has object class {ids.max()}, but --labels lists only {len(labels):,}. "
            "Use the list that belongs to the detector."
        )
