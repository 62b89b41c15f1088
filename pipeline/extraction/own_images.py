"""Extraction outside a workspace: a new picture for a model, a user's boxes, a user's store."""

import json
import os
import reprlib
import shutil
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from simmt.common.console import notice
from simmt.common.errors import InputError, name_some
from simmt.common.textfiles import read_text
from simmt.features.for_model import Detector
from simmt.features.images import image_size
from simmt.features.regions import Regions, areas, as_boxes
from simmt.features.store import FeatureStore
from simmt.model.folder import describe
from simmt.pipeline.corpus.image_files import image_id
from simmt.pipeline.extraction.runner import GivenBoxes

FORM = 'Write it as {"image id": [[x1, y1, x2, y2], ...]}.'
MAX_COORDINATE = 1_000_000


def features_for_model(
    image: Path, model: Path, provenance: dict[str, Any], weights: str | None, device: torch.device
) -> Regions:
    """Made as the model's training features were."""
    if provenance["settings"]["detector"] == "imported":
        raise InputError(
            f"{model} was trained on features of {describe(provenance)}, which simmt cannot run "
            f"on {image}. Run that detector, `simmt import` its output, and give --features."
        )
    image_size(image)  # a bad picture shows before the detector loads
    return Detector(provenance, model, weights, device).regions(image)


def keep_if_not_covered(out: Path, images: Collection[str], regions: str) -> None:
    """Keep a store that `simmt extract` is about to replace with fewer or other regions."""
    try:
        with FeatureStore(out) as store:
            if store.provenance.get("regions") == regions and store.keys() <= set(images):
                return
    except InputError:
        return
    names = (out.with_name(f"{out.stem}.replaced-{number}{out.suffix}") for number in count(1))
    kept = next(name for name in names if not name.exists() or name.samefile(out))
    if not kept.exists():
        try:
            os.link(out.resolve(), kept)
        except OSError:
            shutil.copyfile(out, kept)
    notice(
        f"{out} has regions that this run does not make, so it is kept as {kept}. To add images "
        "to a store, name the old ones too; they are not extracted again."
    )


def read_box_file(path: Path, images: Mapping[str, Path]) -> dict[str, GivenBoxes]:
    """The boxes of those of `images` that the JSON has, in their order and cut to the image."""
    given: dict[str, NDArray[np.float32]] = {}
    for key, boxes in _pairs(path):
        name = key if key in images else image_id(key)
        if name in given:
            raise InputError(f"{path} lists image {name} twice. Join its boxes in one list.")
        _check_boxes(boxes, f"{path}, image {name}")
        given[name] = as_boxes(boxes)

    if not (used := [name for name in images if name in given]):
        raise InputError(f"{path} has none of these images. An id is a file's name, less its type.")
    corners = np.concatenate(list(given.values()))
    if (corners % 1).any() and corners.max() <= 1:
        raise InputError(f"{path} has no corner beyond 1. Give pixels, not shares of the image.")
    inside = {name: _cut(given[name], images[name], f"{path}, image {name}") for name in used}

    remarks = {
        f"images are not in {path} and are left out": [n for n in images if n not in given],
        f"ids in {path} have no image": [n for n in given if n not in images],
        "images have no boxes, and so no regions": [n for n in used if not len(given[n])],
        "images have a box that was cut to fit": [n for n in used if (inside[n] != given[n]).any()],
        "images have a box of no area, described by what is at its place": [
            n for n in used if not areas(inside[n]).all()
        ],
    }
    for remark, names in remarks.items():
        if names:
            notice(f"{len(names):,} {remark}: {name_some(names)}.")
    return {name: GivenBoxes(boxes) for name, boxes in inside.items()}


def _pairs(path: Path) -> tuple[tuple[str, Any], ...]:
    """Pairs, because a dict would silently keep only the last of a repeated id."""
    text = read_text(path)
    try:
        pairs = json.loads(text, object_pairs_hook=tuple, parse_int=float)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}. {FORM}") from None
    except RecursionError:
        pairs = None
    if not isinstance(pairs, tuple):
        raise InputError(f"{path} does not map image ids to boxes. {FORM}")
    return pairs


def _cut(boxes: NDArray[np.float32], image: Path, place: str) -> NDArray[np.float32]:
    try:
        width, height = image_size(image)
    except InputError:
        return boxes  # extraction names every unreadable image at once
    inside = as_boxes(boxes.clip(0, [width, height] * 2))
    # Along one side at least, nothing of the box is left.
    gone = (inside[:, 2:] == inside[:, :2]) & (inside != boxes).reshape(-1, 2, 2).any(axis=1)
    if gone.any():
        raise InputError(
            f"{place}: {boxes[gone.any(axis=1)][0].tolist()} lies outside the {width}x{height} "
            "image. Give boxes in the pixels of the upright image."
        )
    return inside


def _check_boxes(boxes: object, place: str) -> None:
    if not isinstance(boxes, list):
        raise InputError(f"{place}: the boxes are not a list. {FORM}")
    for box in boxes:
        is_box = isinstance(box, list) and len(box) == 4
        if not is_box or not all(type(x) is float and abs(x) <= MAX_COORDINATE for x in box):
            raise InputError(f"{place}: {reprlib.repr(box)} is not four numbers of pixels. {FORM}")
        if box[2] < box[0] or box[3] < box[1]:
            raise InputError(
                f"{place}: {box} ends before it starts. Give the top left corner and then the "
                "bottom right one, not a width and height."
            )
