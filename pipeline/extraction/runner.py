"""Running an extractor over many images, resumably, into a store."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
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
from simmt.common.options import recorded_fields
from simmt.features.boxes import rescale
from simmt.features.extractor import EncodedImage, Extractor
from simmt.features.images import load_image
from simmt.features.regions import Regions
from simmt.features.store import stored_features, write_store
from simmt.pipeline.common import machine, role
from simmt.pipeline.common.console import notice, progress
from simmt.pipeline.common.textfiles import read_text
from simmt.pipeline.extraction.earlier import EarlierStore
from simmt.pipeline.runtime.code import code_keys
from simmt.pipeline.workcache.keys import content_key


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


@dataclass(frozen=True)
class Entry:
    regions: Regions
    work_key: str
    is_new: bool


class Extraction:
    """Each image's regions are kept under `work`, keyed by its pixels and the extractor."""

    def __init__(self, extractor: Extractor, dtype: str, work: Path) -> None:
        self.extractor = extractor
        self.dtype = dtype
        if (chunk := machine.chunk()) and hasattr(extractor, "chunk"):
            extractor.chunk = chunk
        code = code_keys("plugin" if extractor.settings.is_own else extractor.settings.detector)[0]
        settings = recorded_fields(extractor.settings)
        del settings["weights"]
        self.pieces = work / content_key(code, settings, extractor.weights_digest, dtype)

    def detect(
        self, images: Mapping[str, Path], out: Path, soon_needed: Mapping[str, GivenBoxes]
    ) -> None:
        """Store detected regions. `soon_needed` is pooled on the way, to spare a backbone pass."""
        earlier = EarlierStore(out)

        def detect_one(name: str) -> Entry:
            return self._entry(images[name], None, soon_needed.get(name), earlier)

        self._write(out, self._map(detect_one, list(images)), regions="detected")

    def pool(
        self, images: Mapping[str, Path], out: Path, given: Mapping[str, GivenBoxes], origin: str
    ) -> None:
        """Store the features of the given boxes. `origin` is a digest of where those came from."""
        earlier, rescaled = EarlierStore(out), []

        def pool_one(name: str) -> Entry:
            entry = self._entry(images[name], given[name], None, earlier)
            if given[name].drawn_on not in (None, entry.regions.image_size):
                rescaled.append(name)
            return entry

        pooled = self._map(pool_one, [name for name in images if name in given])
        self._write(out, pooled, regions="given", boxes_digest=origin)
        if rescaled:
            notice(
                f"{len(rescaled):,} images (such as {min(rescaled)}) differ in size from their "
                "annotations. Their boxes were scaled to fit."
            )

    def _write(self, out: Path, entries: Generator[tuple[str, Entry]], **about: str) -> None:
        keys, new = {}, []

        def images() -> Iterator[tuple[str, Regions]]:
            for name, entry in entries:
                keys[name] = entry.work_key
                new.append(entry.is_new)
                yield name, entry.regions

        provenance = {**self.extractor.provenance(), "dtype": self.dtype, **about}
        with closing(entries):  # on a stop, this waits for the images under way
            if role.job_shard():
                deque(images(), maxlen=0)
            else:
                labels = self.extractor.object_labels
                write_store(out, images(), provenance, self.dtype, labels, keys)
        notice(f"{sum(new):,} images extracted, {len(new) - sum(new):,} reused.")

    def _entry(
        self, path: Path, given: GivenBoxes | None, also: GivenBoxes | None, earlier: EarlierStore
    ) -> Entry:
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

        work_key = content_key(self.pieces.name, piece(given).stem)
        regions = _load_piece(piece(given), size)
        if regions is not None or (regions := earlier.get(work_key)) is not None:
            return Entry(regions, work_key, is_new=False)
        role.check_may_compute(f"the regions of {path}")
        if also:
            compute(also)
        return Entry(compute(given), work_key, is_new=True)

    def _map(self, work: Callable[[str], Entry], names: list[str]) -> Generator[tuple[str, Entry]]:
        """Results in order. Bad images are named at the end, when the others' work is kept."""
        if shard := role.job_shard():
            names = shard.take(names)
        # A core for each image is faster than all cores on one.
        workers = max(1, min(machine.workers(), len(names)))
        threads = max(1, torch.get_num_threads() // workers)
        pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads,))
        waiting = deque(names)
        running: deque[Future[Entry]] = deque()
        problems: list[str] = []
        label = f"{self.extractor.settings.detector} on {self.extractor.device}"
        try:
            for name in progress(names, label, unit="image"):
                while waiting and len(running) < 2 * workers:
                    running.append(pool.submit(work, waiting.popleft()))
                try:
                    entry = running.popleft().result()
                except InputError as error:
                    problems.append(str(error))
                    notice(str(error))
                else:
                    yield name, entry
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
