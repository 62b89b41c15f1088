"""Which boxes each token of a sentence refers to, and the file that stores that."""

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simmt.common.errors import InputError
from simmt.common.textfiles import write_lines

VERSION = 1


@dataclass(frozen=True)
class Phrase:
    start: int  # tokens[start:end]
    end: int
    types: list[str]
    boxes: list[int]  # indices into the sentence's boxes; one that was drawn twice repeats


@dataclass(frozen=True)
class Alignment:
    image: str
    tokens: list[str]
    boxes: list[list[float]]  # XYXY
    links: list[list[int]]  # for each token, indices into `boxes`
    phrases: list[Phrase]
    size: tuple[int, int] | None  # what the boxes were drawn on; None if no caption matched

    @property
    def matched(self) -> bool:
        return self.size is not None

    def matrix(self) -> NDArray[np.float32]:
        """[boxes, tokens]: 1/k for each of a token's k boxes. A column of zeros is masked."""
        matrix = np.zeros((len(self.boxes), len(self.tokens)), dtype=np.float32)
        for column, rows in enumerate(self.links):
            if rows:
                matrix[rows, column] = 1 / len(rows)
        return matrix


def write_alignments(path: Path, alignments: Iterable[Alignment]) -> None:
    records = ({"version": VERSION, **vars(alignment)} for alignment in alignments)
    write_lines(path, (json.dumps(record, default=vars) for record in records))


def read_alignments(path: Path) -> list[Alignment]:
    """Equal words, links and phrases are one object each, so change none in place."""
    shared_list: Callable[[tuple[Any, ...]], list[Any]] = cache(list)

    @cache
    def shared_phrase(
        start: int, end: int, types: tuple[str, ...], boxes: tuple[int, ...]
    ) -> Phrase:
        return Phrase(start, end, shared_list(types), shared_list(boxes))

    def parse(record: dict[str, Any]) -> Alignment:
        return Alignment(
            record["image"],
            list(map(sys.intern, record["tokens"])),
            record["boxes"],
            [shared_list(tuple(rows)) for rows in record["links"]],
            [
                shared_phrase(p["start"], p["end"], tuple(p["types"]), tuple(p["boxes"]))
                for p in record["phrases"]
            ],
            record["size"] and tuple(record["size"]),
        )

    alignments = []
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            try:
                record = json.loads(line)
                if record["version"] <= VERSION:
                    alignments.append(parse(record))
                    continue
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    f"{path}, line {number} is not an alignment. Align again."
                ) from None
            raise InputError(f"{path} was written by a newer simmt. Upgrade simmt to read it.")
    return alignments


def boxes_by_image(alignments: Iterable[Alignment]) -> dict[str, list[list[float]]]:
    """Each matched image's distinct boxes over all its sentences: the rows of a gold store."""
    images: dict[str, list[list[float]]] = {}
    for alignment in alignments:
        if alignment.matched:
            known = images.setdefault(alignment.image, [])
            known += [box for box in alignment.boxes if box not in known]
    return images
