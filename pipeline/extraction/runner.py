"""Running an extractor over many images, resumably, into a store."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
import torch
from numpy.typing import NDArray

from simmt.common.atomic import atomic_file
from simmt.common.errors import InputError
from simmt.features.boxes import rescale
from simmt.features.extractor import EncodedImage, Extractor
from simmt.features.images import load_image
from simmt.features.regions import Regions
from simmt.features.store import stored_features, write_store
from simmt.pipeline.common import machine
from simmt.pipeline.common.console import notice, progress
from simmt.pipeline.common.textfiles import read_text
from simmt.pipeline.work.keys import code_key, content_key

LABELS_FILE = "objects_vocab.txt"


def add_labels(extractor: Extractor, path: Path) -> None:
    """The published BUTD weights name no classes; their list is a file of its own."""
    if extractor.object_labels:
        return
    labels = [line.strip() for line in read_text(path).strip().splitlines()]
    if len(labels) != (classes := getattr(extractor, "object_classes", len(labels))):
        raise InputError(
            f"{path} has {len(labels):,} lines for {classes:,} classes. "
            "Use the list that belongs to the weights."
        )
    extractor.object_labels = labels


@dataclass(frozen=True)
class GivenBoxes:
    boxes: NDArray[np.float32]
    drawn_on: tuple[int, int] | None = None  # the size that they refer to, if not the image's

    def on(self, size: tuple[int, int]) -> NDArray[np.float32]:
        return rescale(self.boxes, self.drawn_on or size, size)


class Extraction:
    """Each image's regions are kept under `work`, keyed by its pixels and the extractor."""

    def __init__(self, extractor: Extractor, dtype: str, work: Path) -> None:
        self.extractor = extractor
        self.dtype = dtype
        code = code_key(*(f"features/{name}" for name in extractor.numerical_code))
        settings = extractor.settings.model_dump(exclude={"weights"})
        self.pieces = work / content_key(code, settings, extractor.weights_digest, dtype)

    def detect(
        self, images: Mapping[str, Path], out: Path, soon_needed: Mapping[str, GivenBoxes]
    ) -> None:
        """Store detected regions. `soon_needed` is pooled on the way, to spare a backbone pass."""

        def detect_one(name: str) -> Regions:
            return self._regions(images[name], None, soon_needed.get(name))

        self._write(out, self._map(detect_one, list(images)), regions="detected")

    def pool(
        self, images: Mapping[str, Path], out: Path, given: Mapping[str, GivenBoxes], origin: str
    ) -> None:
        """Store the features of the given boxes. `origin` is a digest of where those came from."""
        rescaled = []

        def pool_one(name: str) -> Regions:
            regions = self._regions(images[name], given[name], None)
            if given[name].drawn_on not in (None, regions.image_size):
                rescaled.append(name)
            return regions

        pooled = self._map(pool_one, [name for name in images if name in given])
        self._write(out, pooled, regions="given", boxes_digest=origin)
        if rescaled:
            notice(
                f"{len(rescaled):,} images (such as {min(rescaled)}) differ in size from their "
                "annotations. Their boxes were scaled to fit."
            )

    def _write(self, out: Path, images: Iterator[tuple[str, Regions]], **about: str) -> None:
        provenance = {**self.extractor.provenance(), "dtype": self.dtype, **about}
        write_store(out, images, provenance, self.dtype, self.extractor.object_labels)

    def _regions(self, path: Path, given: GivenBoxes | None, also: GivenBoxes | None) -> Regions:
        pixels = load_image(path)
        size = (pixels.shape[1], pixels.shape[0])
        image_key = content_key(pixels.tobytes(), size)

        @cache
        def encoded() -> EncodedImage:
            try:
                return self.extractor.encode(pixels)
            except InputError as error:
                raise InputError(f"Cannot use {path}: {error}") from None

        def piece(boxes: GivenBoxes | None) -> Path:
            key = content_key(image_key, boxes.on(size).tobytes()) if boxes else image_key
            return self.pieces / key[:2] / f"{key}.safetensors"

        def compute(boxes: GivenBoxes | None) -> Regions:
            if boxes:
                regions = self.extractor.pool(encoded(), boxes.on(size))
            else:
                regions = self.extractor.detect(encoded())
            features = stored_features(regions.features, self.dtype, str(path))
            regions = replace(regions, features=features)
            _save_piece(piece(boxes), regions)
            return regions

        if (regions := _load_piece(piece(given), size)) is None:
            regions = compute(given)
            if also:
                compute(also)
        return regions

    def _map(
        self, work: Callable[[str], Regions], names: list[str]
    ) -> Iterator[tuple[str, Regions]]:
        """Results in order. Bad images are named at the end, when the others' work is kept."""
        # A core for each image is faster than all cores on one.
        workers = max(1, min(machine.workers(), len(names)))
        threads = max(1, torch.get_num_threads() // workers)
        pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads,))
        waiting = deque(names)
        running: deque[Future[Regions]] = deque()
        problems: list[str] = []
        label = f"{self.extractor.settings.detector} on {self.extractor.device}"
        try:
            for name in progress(names, label, unit="image"):
                while waiting and len(running) < 2 * workers:
                    running.append(pool.submit(work, waiting.popleft()))
                try:
                    regions = running.popleft().result()
                except InputError as error:
                    problems.append(str(error))
                    print(error, file=sys.stderr)
                else:
                    yield name, regions
        finally:
            pool.shutdown(cancel_futures=True)
        if problems:
            raise InputError(
                f"{len(problems):,} of {len(names):,} images failed; the work on the others is "
                f"kept for the next run. The first: {problems[0]}"
            )


def _save_piece(path: Path, regions: Regions) -> None:
    arrays = {name: np.ascontiguousarray(array) for name, array in regions.arrays().items()}
    with atomic_file(path) as partial:
        partial.write_bytes(safetensors.numpy.save(arrays))


def _load_piece(path: Path, size: tuple[int, int]) -> Regions | None:
    try:
        arrays: dict[str, Any] = safetensors.numpy.load(path.read_bytes())
    except (FileNotFoundError, safetensors.SafetensorError):
        return None
    return Regions(image_size=size, **arrays)
