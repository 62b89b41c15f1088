"""One image as a reader finds it, and the checks that hold for every format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.features.regions import Regions
from simmt.pipeline.runtime.cache import content_key

MAX_IMAGE_BYTES = 2**27  # 36 regions of 2,048 values take 2**18


class Row(NamedTuple):
    place: str  # the file and its line or row
    image: str
    regions: Regions


def checked(rows: Iterable[Row], labels: Sequence[str]) -> Iterator[Row]:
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


def _alike(rows: Iterable[Row]) -> Iterator[Row]:
    """The first image with regions decides the arrays; one without any cannot show its width."""
    first: Row | None = None
    waiting: list[Row] = []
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


def _check_values(row: Row, labels: Sequence[str]) -> None:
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
