"""A user's boxes: JSON that maps an image id to a list of XYXY boxes."""

import json
from collections.abc import Collection
from pathlib import Path

from simmt.common.errors import InputError, name_some
from simmt.features.boxes import as_boxes
from simmt.pipeline.common.console import notice
from simmt.pipeline.common.textfiles import read_text
from simmt.pipeline.corpus.image_files import image_id
from simmt.pipeline.extraction.runner import GivenBoxes

FORM = 'Write it as {"image id": [[x1, y1, x2, y2], ...]}.'
MAX_COORDINATE = 1_000_000


def read_box_file(path: Path, images: Collection[str]) -> dict[str, GivenBoxes]:
    """The boxes of those of `images` that the file has."""
    try:
        # Pairs, because a dict would silently keep only the last of a repeated id.
        pairs = json.loads(read_text(path), object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}. {FORM}") from None
    if not isinstance(pairs, tuple):
        raise InputError(f"{path} does not map image ids to boxes. {FORM}")
    given: dict[str, GivenBoxes] = {}
    for key, boxes in pairs:
        name = key if key in images else image_id(key)
        if name in given:
            raise InputError(f"{path} lists image {name} twice. Join its boxes in one list.")
        _check_boxes(boxes, f"{path}, image {name}")
        given[name] = GivenBoxes(as_boxes(boxes))

    if not given.keys() & set(images):
        raise InputError(f"{path} has none of these images. An id is a file's name, less its type.")
    if without := [name for name in images if name not in given]:
        notice(f"{len(without):,} images are not in {path} and are left out: {name_some(without)}.")
    if unused := [name for name in given if name not in images]:
        notice(f"{len(unused):,} ids in {path} have no image: {name_some(unused)}.")
    return {name: boxes for name, boxes in given.items() if name in images}


def _check_boxes(boxes: object, place: str) -> None:
    if not isinstance(boxes, list):
        raise InputError(f"{place}: the boxes are not a list. {FORM}")
    for box in boxes:
        is_box = isinstance(box, list) and len(box) == 4
        if not is_box or not all(type(x) in (int, float) and abs(x) <= MAX_COORDINATE for x in box):
            raise InputError(f"{place}: {box} is not four numbers of pixels. {FORM}")
        if box[2] < box[0] or box[3] < box[1]:
            raise InputError(
                f"{place}: {box} ends before it starts. Give the top left corner and then the "
                "bottom right one, not a width and height."
            )
