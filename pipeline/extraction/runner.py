"""Running an extractor over many images, resumably, into a store."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from numpy.typing import NDArray

from simmt.common.atomic import atomic_file
from simmt.common.console import notice, progress
from simmt.common.errors import InputError
from simmt.common.hardware import in_parallel
from simmt.common.textfiles import read_text
from simmt.features.descriptions import DescriptionExtractor
from simmt.features.extractor import BaseExtractor, EncodedImage
from simmt.features.images import load_image
from simmt.features.regions import NO_SIZE, Regions, rescale
from simmt.features.store import stored_features, write_store
from simmt.features.threads import BackingOff
from simmt.pipeline.extraction.finished_work import FinishedWork
from simmt.pipeline.runtime.cache import Found, content_key
from simmt.pipeline.runtime.machine import GPU_GB, Machine

Entry = Found[Regions]
Picture = Path | str  # a photograph, or a description


@dataclass(frozen=True)
class GivenBoxes:
    boxes: NDArray[np.float32]
    drawn_on: tuple[int, int] | None = None  # the size that they refer to, if not the image's

    def on(self, size: tuple[int, int]) -> NDArray[np.float32]:
        return rescale(self.boxes, self.drawn_on or size, size)


class Extraction:
    """Makes the store `out`. The work cache keeps each image's regions, in its `folder`."""

    def __init__(
        self,
        extractor: BaseExtractor,
        dtype: str,
        machine: Machine,
        out: Path,
        folder: str = "features",
    ) -> None:
        self.extractor, self.dtype, self.machine = extractor, dtype, machine
        self.out, self.folder = out, folder
        last, cached = machine.cache.last_output(out), machine.cache.folder / folder
        self.finished = FinishedWork(extractor, dtype, last, cached)
        if machine.chunk and hasattr(extractor, "chunk"):
            extractor.chunk = machine.chunk
        self._is_new: list[bool] = []  # for each image so far
        self._with_room = BackingOff(extractor, machine.workers)
        self._stood_in = set[str]()  # the work keys of features in the stand-in precision

    def read(self, descriptions: Mapping[str, str]) -> None:
        """Store each description's words. No cache entry has labels, which are the store's own."""
        extractor = self.extractor
        assert isinstance(extractor, DescriptionExtractor)
        extractor.learn_labels(descriptions.values())

        def read_one(name: str) -> Entry:
            entry = self._entry(descriptions[name], None, None, f"the description of {name}")
            return entry._replace(value=extractor.labelled(entry.value, descriptions[name]))

        self._write(self._map(read_one, list(descriptions)), regions="detected")

    def detect(self, images: Mapping[str, Path], soon_needed: Mapping[str, GivenBoxes]) -> None:
        """Store detected regions. `soon_needed` is pooled on the way, to spare a backbone pass."""
        settings, counts = self.extractor.settings, {}

        def detect_one(name: str) -> Entry:
            entry = self._entry(images[name], None, soon_needed.get(name))
            counts[name] = len(entry.value)
            return entry

        self._write(self._map(detect_one, list(images)), regions="detected")
        fewer = sorted((count, name) for name, count in counts.items() if count < settings.regions)
        # The number reaches neither of these two.
        if fewer and not (settings.is_plugin or settings.detector == "encoder"):
            notice(
                f"{len(fewer):,} of {len(counts):,} images have fewer than the {settings.regions} "
                f"regions that were asked for; {fewer[0][1]} has only {fewer[0][0]}. They are "
                "stored as they are, without padding."
            )

    def pool(
        self, images: Mapping[str, Path], given: Mapping[str, GivenBoxes], origin: str
    ) -> None:
        """Store the features of the given boxes. `origin` is a digest of where those came from."""
        rescaled = []

        def pool_one(name: str) -> Entry:
            entry = self._entry(images[name], given[name], None)
            if given[name].drawn_on not in (None, entry.value.image_size):
                rescaled.append(name)
            return entry

        pooled = self._map(pool_one, [name for name in images if name in given])
        self._write(pooled, regions="given", boxes_digest=origin)
        if rescaled:
            notice(
                f"{len(rescaled):,} images (such as {min(rescaled)}) differ in size from their "
                "annotations. Their boxes were scaled to fit."
            )

    def timed_images(self) -> int:
        """Those extracted so far, or none if most of the time went on finding the others."""
        return sum(self._is_new) if 2 * sum(self._is_new) >= len(self._is_new) else 0

    def _write(self, entries: Generator[tuple[str, Entry]], **about: str) -> None:
        keys, new, stand_in = {}, self._is_new, self.finished.stand_in
        new.clear()

        def images() -> Iterator[tuple[str, Regions]]:
            for name, entry in entries:
                if entry.is_new and self.finished.forgoes_bfloat16 and not any(new):
                    notice(
                        "These features were begun without bfloat16, so they go on in float32. "
                        "This CPU is faster with `precision: bfloat16`, which makes them all again."
                    )
                keys[name] = entry.key
                new.append(entry.is_new)
                yield name, entry.value
            if count := sum(key in self._stood_in for key in keys.values()):
                provenance["computed_in"] = {stand_in: count}
            if 0 < count < len(keys):
                notice(
                    f"{count:,} of {len(keys):,} images were computed in {stand_in}, and the rest "
                    "in another precision. To have all of them exact, set `precision: float32`."
                )

        provenance = {**self.extractor.provenance(), "dtype": self.dtype, **about}
        with closing(entries):  # on a stop, this waits for the images under way
            if self.machine.cache.shard:
                deque(images(), maxlen=0)
            else:
                labels = self.extractor.object_labels
                write_store(self.out, images(), provenance, self.dtype, labels, keys)
        notice(f"{sum(new):,} images extracted, {len(new) - sum(new):,} reused.")

    def _entry(
        self, picture: Picture, given: GivenBoxes | None, also: GivenBoxes | None, name: str = ""
    ) -> Entry:
        name = name or str(picture)
        if isinstance(picture, str):
            size, content = NO_SIZE, picture.encode()
            encode = partial(self.extractor.read, picture)
        else:
            pixels = load_image(picture)
            size, content = (pixels.shape[1], pixels.shape[0]), pixels.tobytes()
            encode = partial(self.extractor.encode, pixels)
        image_key = content_key(content, size)

        @cache
        def encoded() -> EncodedImage:
            try:
                return self._with_room(encode)
            except InputError as error:
                raise InputError(f"Cannot use {name}: {error}") from None

        def obtain(boxes: GivenBoxes | None) -> Entry:
            def compute(place: Path, _: object) -> Regions:
                if boxes:
                    describe = partial(self.extractor.pool, encoded(), boxes.on(size))
                else:
                    if also:
                        obtain(also)
                    describe = partial(self.extractor.detect, encoded())
                regions = self._with_room(describe)
                features = stored_features(regions.features, self.dtype, name)
                _save_entry(place, regions := replace(regions, features=features))
                return regions

            key = content_key(image_key, boxes.on(size).tobytes()) if boxes else image_key
            file = f"{key[:2]}/{key}.safetensors"
            made_with = {content_key(each, key): each for each in self.finished.keys}
            entries = {key: f"{self.folder}/{each}/{file}" for key, each in made_with.items()}
            read, what = partial(_read_entry, size=size), f"the regions of {name}"
            entry = self.machine.cache.obtain(what, entries, read, compute, self.finished.last.get)
            if made_with[entry.key] in self.finished.stand_in_keys:
                self._stood_in.add(entry.key)
            return entry

        return obtain(given)

    def _map(self, work: Callable[[str], Entry], names: list[str]) -> Generator[tuple[str, Entry]]:
        """Results in order. Bad images are named at the end, when the others' work is kept."""
        if shard := self.machine.cache.shard:
            names = shard.take(names)
        workers = max(1, min(self.machine.workers, len(names)))

        def attempt(name: str) -> Entry | InputError:
            try:
                return work(name)
            except InputError as error:
                return error
            except torch.OutOfMemoryError:
                raise InputError(
                    f"The GPU is out of memory, even for the image {name} alone. Stop other "
                    f"programs that use it, or raise {GPU_GB} if you set that. The work so far is "
                    "kept."
                ) from None

        label, problems = f"{self.extractor.settings.detector} on {self.extractor.device}", []
        cores_each = max(1, torch.get_num_threads() // workers)
        with closing(in_parallel(attempt, names, workers, cores_each)) as results:
            for name, result in zip(progress(names, label, unit="image"), results, strict=True):
                if isinstance(result, InputError):
                    problems.append(result)
                    notice(str(result))
                else:
                    yield name, result
        if problems:
            raise InputError(
                f"{len(problems):,} of {len(names):,} images failed; the work on the others is "
                f"kept for the next run. The first: {problems[0]}"
            )


def _save_entry(path: Path, regions: Regions) -> None:
    arrays = {name: np.ascontiguousarray(array) for name, array in regions.arrays().items()}
    with atomic_file(path) as file:
        file.write_bytes(safetensors.numpy.save(arrays))


def _read_entry(path: Path, size: tuple[int, int]) -> Regions:
    arrays: dict[str, Any] = safetensors.numpy.load(path.read_bytes())
    return Regions(image_size=size, **arrays)


def add_labels(extractor: BaseExtractor, path: Path) -> None:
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
