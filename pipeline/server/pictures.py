"""Clients' pictures. Their regions and a small copy are kept, in memory only."""

import hashlib
import io
import warnings
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import HTTPException
from PIL import Image

from simmt.common.errors import InputError
from simmt.features import Detector, Regions
from simmt.features.images import FORMATS, load_image
from simmt.pipeline.server.limits import too_large
from simmt.pipeline.server.messages import FoundRegions, PictureDescription
from simmt.pipeline.server.models import ServedModel

PREVIEW_SIZE = (960, 960)


@dataclass(frozen=True)
class Picture:
    description: PictureDescription
    regions: dict[str, Regions]  # by the model's name
    preview: bytes  # a JPEG, which any browser shows as the detector saw it


def picture_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def check_pixels(content: bytes, most: int) -> None:
    """It reads only the header. What is wrong with a damaged file, the detector says later."""
    pixels = 0
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        try:
            width, height = Image.open(io.BytesIO(content), formats=FORMATS).size
            pixels = width * height
        except Image.DecompressionBombError:
            pixels = most + 1
    if pixels > most:
        raise too_large(f"The picture has over {most:,} pixels. Scale it down.")


def look_at(content: bytes, models: Sequence[ServedModel]) -> Picture:
    detectors = {model.name: model.detector for model in models if model.detector}
    if not detectors:
        raise InputError("This server has only text-only models. Send text without a picture.")
    found = {detector: detector.regions(content) for detector in set(detectors.values())}
    with TemporaryDirectory() as folder:
        (path := Path(folder, "picture")).write_bytes(content)
        image = Image.fromarray(load_image(path))
    description = PictureDescription(
        id=picture_id(content),
        width=image.width,
        height=image.height,
        regions={name: _describe(each, found[each]) for name, each in detectors.items()},
    )
    image.thumbnail(PREVIEW_SIZE)
    image.save(preview := io.BytesIO(), "JPEG", quality=90, subsampling=0)
    regions = {name: found[each] for name, each in detectors.items()}
    return Picture(description, regions, preview.getvalue())


def _describe(detector: Detector, regions: Regions) -> FoundRegions:
    boxes, ids, labels = regions.boxes, regions.object_ids, detector.labels
    return FoundRegions(
        boxes=None if boxes is None else boxes.astype(float).round(1).tolist(),
        labels=[labels[each] for each in ids] if labels and ids is not None else None,
    )


class RecentPictures:
    """Only the event loop may use it."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pictures = OrderedDict[str, Picture]()

    def __contains__(self, name: str) -> bool:
        return name in self._pictures

    def __getitem__(self, name: str) -> Picture:
        if name not in self._pictures:
            raise HTTPException(
                HTTPStatus.NOT_FOUND,
                f"The server does not have the picture {name!r}, or no longer. Send it again.",
            )
        self._pictures.move_to_end(name)
        return self._pictures[name]

    def add(self, picture: Picture) -> None:
        self._pictures[picture.description.id] = picture
        if len(self._pictures) > self._count:
            self._pictures.popitem(last=False)
