"""The tab-separated files of BUTD, Oscar and VinVL: a line an image, with its arrays in base64."""

import base64
import codecs
import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.features.regions import NO_SIZE, Regions
from simmt.pipeline.corpus.image_files import image_id
from simmt.pipeline.tools.exchange.rows import (
    MAX_IMAGE_BYTES,
    MAX_NUMBER,
    ImageRow,
    are_shares,
    check_boxes,
)

LAYOUTS = {
    "lxmert": (
        *("img_id", "img_h", "img_w", "objects_id", "objects_conf", "attrs_id", "attrs_conf"),
        *("num_boxes", "boxes", "features"),
    ),
    "caffe": ("image_id", "image_w", "image_h", "num_boxes", "boxes", "features"),
}
# These are only read. Oscar's has the last two columns of VinVL's as one JSON object.
VINVL = ("image_id", "num_boxes", "features")
OSCAR_WIDTH, OSCAR_CORNERS = 2054, slice(2048, 2052)  # a vector ends in its box and that box's size
# The columns of labels, with their names in a store and their types in the file.
LABEL_COLUMNS = {
    "objects_id": ("object_ids", "<i8"),
    "objects_conf": ("object_confs", "<f4"),
    "attrs_id": ("attr_ids", "<i8"),
    "attrs_conf": ("attr_confs", "<f4"),
}
LABEL_PAIRS = (("object_ids", "object_confs"), ("attr_ids", "attr_confs"))
# Three decimals may be a thousands point.
NUMBER = re.compile(r"(?![0-9]+\.[0-9]{3}$)[0-9]+(\.[0-9]*)?([eE][+-]?[0-9]+)?")
REMEDY = "Mend or remove that line."


def read_tsv(path: Path) -> Iterator[ImageRow]:
    """Any layout; the number of columns tells which."""
    return _with_oscars_boxes(_rows(path))


def _with_oscars_boxes(rows: Iterable[ImageRow]) -> Iterator[ImageRow]:
    """The vectors stay whole. The first image with regions shows whether they end in boxes."""
    has_boxes = None
    for row in rows:
        if row.regions.boxes is None and row.regions.features.shape[1] == OSCAR_WIDTH:
            boxes = row.regions.features[:, OSCAR_CORNERS]
            if has_boxes is None and (has_boxes := are_shares(boxes)):
                notice(
                    f"{row.place}: values 2,049 to 2,052 of each vector are read as its box too."
                )
            if has_boxes:
                row = row._replace(regions=Regions(row.regions.features, (1, 1), boxes))
        yield row


def _rows(path: Path) -> Iterator[ImageRow]:
    unfilled: list[tuple[str, str]] | None = None
    for number, line in _lines(path):
        place = f"{path}, line {number}"
        if (row := parse_line(line, place)) is None:
            continue
        # A tool that predicts no attributes fills their columns with zeros.
        zeros = [pair for pair in LABEL_PAIRS if _are_zeros(row.regions, pair)]
        if unfilled is None and len(row.regions):
            unfilled = zeros
        lacking: dict[str, Any] = {n: None for p in zeros if p in (unfilled or ()) for n in p}
        yield row._replace(regions=replace(row.regions, **lacking))


def _are_zeros(regions: Regions, names: Iterable[str]) -> bool:
    return not any(np.any(getattr(regions, name)) for name in names)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with path.open("rb") as file:
        opener: Any = gzip.open if file.read(2) == b"\x1f\x8b" else open
    number = 0
    try:
        with opener(path, "rb") as file:
            is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        with opener(
            path, "rt", encoding="utf-16" if is_utf16 else "utf-8", errors="replace"
        ) as text:
            while line := text.readline(MAX_IMAGE_BYTES):
                number += 1
                if len(line) == MAX_IMAGE_BYTES:
                    raise InputError(
                        f"{path}, line {number} has over {MAX_IMAGE_BYTES:,} characters. "
                        "Give a TSV with one image a line."
                    )
                yield number, line
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path} is a damaged gzip file after line {number} ({error}). Get it again."
        ) from None


def parse_line(line: str, place: str) -> ImageRow | None:
    """None for a blank line or a header."""
    cells = [_unquoted(cell) for cell in line.lstrip("\ufeff").split("\t")]
    if not any(cells):
        return None
    if len(cells) > 1 and cells[1].startswith(("{", "[")) and not any(cells[2:]):
        cells[1:] = _json_cells(cells[1], place)
    # Not by stripping stray tabs: the last cells of an image without regions are empty too.
    layouts = (*LAYOUTS.values(), VINVL)
    fitting = (c for c in layouts if len(cells) >= len(c) and not any(cells[len(c) :]))
    if (columns := min(fitting, key=len, default=None)) is None:
        raise InputError(
            f"{place} has {len(cells)} tab-separated columns. A feature TSV has 10 (LXMERT's "
            "layout), 6 (Caffe's), 3 (VinVL's), or an id and JSON (Oscar's). If the file was cut "
            "short, get it again."
        )
    if [cell.lower() for cell in cells[: len(columns)]] == list(columns):
        return None
    cell = dict(zip(columns, cells, strict=False))
    name = re.sub(r"^(\d+)\.0$", r"\1", cells[0])  # as pandas saves a column of floats
    if not name.isprintable() or "\ufffd" in name or not (image := image_id(name)):
        raise InputError(f"{place}: {name[:40]!r} is not an image's name in UTF-8. {REMEDY}")
    return ImageRow(place, image, _regions(cell, f"{place} (image {image[:80]})"))


def _json_cells(text: str, place: str) -> list[str]:
    try:
        found = json.loads(text)
        return [_unquoted(str(found[column])) for column in VINVL[1:]]
    except (ValueError, RecursionError):
        raise InputError(
            f"{place}: column 2 is not whole JSON. If the file was cut short, get it again."
        ) from None
    except (KeyError, TypeError):
        raise InputError(
            f"{place}: the JSON lacks num_boxes or features. Of Oscar's and VinVL's files, give "
            "the one of features, not that of labels or predictions."
        ) from None


def _unquoted(cell: str) -> str:
    """Python 3's csv writer turns the base64 bytes of Python 2 scripts into b'...'."""
    cell = cell.strip()
    for start, end in (('"', '"'), ("b'", "'")):
        if len(cell) > len(start) and cell.startswith(start) and cell.endswith(end):
            cell = cell[len(start) : -1].replace('""', '"')
    return cell


def _regions(cell: dict[str, str], place: str) -> Regions:
    def whole(column: str, least: int) -> int:
        value = float(cell[column]) if NUMBER.fullmatch(cell[column]) else -1.0
        if not (least <= value <= MAX_NUMBER and value.is_integer()):
            raise InputError(
                f"{place}: {column} is {cell[column][:40]!r}, not a whole number from {least} "
                f"to {MAX_NUMBER:,}. {REMEDY}"
            )
        return int(value)

    def array(column: str, dtype: str, each: int | None) -> NDArray[Any]:
        """[count, each]; `each` is None where any width will do."""
        try:
            data = base64.b64decode(cell[column], validate=True)
        except ValueError:
            raise InputError(
                f"{place}: {column} is not whole base64. If the file was cut short, get it again."
            ) from None
        size = np.dtype(dtype).itemsize
        each = each or max(1, len(data) // max(1, count * size))
        if len(data) != count * each * size:
            raise InputError(
                f"{place}: {column} has {len(data):,} bytes, which do not make {count} regions "
                f"of {np.dtype(dtype).name}. {REMEDY}"
            )
        return np.frombuffer(data, dtype).reshape(count, each)

    count = whole("num_boxes", 0)
    if "boxes" not in cell:
        return Regions(array("features", "<f4", None), NO_SIZE)
    prefix = "img" if "img_id" in cell else "image"
    size = (whole(f"{prefix}_w", 1), whole(f"{prefix}_h", 1))
    arrays: dict[str, Any] = {"boxes": array("boxes", "<f4", 4)}
    arrays["features"] = array("features", "<f4", None)
    for column, (name, dtype) in LABEL_COLUMNS.items():
        if column in cell:
            arrays[name] = array(column, dtype, 1)[:, 0]
    if_swapped = "Put the height first in a file of 10 columns, and the width first in one of 6."
    check_boxes(arrays["boxes"], size, place, if_swapped)
    return Regions(image_size=size, **arrays)


def write_tsv(path: Path, images: Iterable[tuple[str, Regions]], layout: str) -> None:
    """Labels that the regions lack become zeros, and lines end in CRLF, as in published files."""
    with path.open("w", encoding="utf-8", newline="\r\n") as file:
        for image, regions in images:
            assert regions.boxes is not None
            if not image.isprintable():
                raise InputError(f"The id {image!r} would break a TSV. Export to .npz.")
            width, height = regions.image_size
            cell = {
                **dict.fromkeys(("img_id", "image_id"), image),
                **dict.fromkeys(("img_w", "image_w"), width),
                **dict.fromkeys(("img_h", "image_h"), height),
                "num_boxes": len(regions),
                "boxes": _encoded(regions.boxes, "<f4"),
                "features": _encoded(regions.features, "<f4"),
            }
            for column, (name, dtype) in LABEL_COLUMNS.items():
                cell[column] = _encoded(regions.arrays().get(name, np.zeros(len(regions))), dtype)
            print(*(cell[column] for column in LAYOUTS[layout]), sep="\t", file=file)


def _encoded(array: NDArray[Any], dtype: str) -> str:
    return base64.b64encode(array.astype(dtype).tobytes()).decode()
