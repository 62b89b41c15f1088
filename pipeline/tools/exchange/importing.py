"""Other tools' files as one feature store."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from simmt.common.atomic import refuse_overwriting
from simmt.common.console import notice
from simmt.common.errors import InputError, name_some
from simmt.common.textfiles import read_text
from simmt.features.regions import Regions
from simmt.features.store import FeatureStore, write_store
from simmt.pipeline.corpus.image_files import read_image_list
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.runtime.exclusive import sole_writer
from simmt.pipeline.tools.exchange.arrays import files_of, read_arrays, read_files
from simmt.pipeline.tools.exchange.rows import ImageRow, checked, without_padding
from simmt.pipeline.tools.exchange.tsv import read_tsv

ARRAY_SUFFIXES = (".npy", ".npz", ".pth", ".pt")
# How the files that are no TSV begin, for when one has another name.
BINARY_STARTS = (b"\x93NUMPY", b"PK\x03\x04", b"\x89HDF", b"\x80\x02", b"\x80\x04", b"\x80\x05")
FINGERPRINT_IMAGES = 8
REPORT_EVERY = 5000  # images

Found = TypeVar("Found")


@dataclass(frozen=True)
class ImportOptions:
    images: Sequence[Path] = ()
    channels: str | None = None
    keep_zeros: bool = False
    dtype: str | None = None  # None: float16 if all the features are, or else float32
    detector: str | None = None
    labels: Path | None = None


class _WouldRound(Exception):
    """Features of float32 came after the float16 that had decided the store's type."""


def import_features(files: Sequence[Path], out: Path, options: ImportOptions) -> None:
    labels = read_text(options.labels).strip().splitlines() if options.labels else []
    labels = [label.strip() for label in labels]
    if options.labels and not labels:
        raise InputError(f"{options.labels} is empty. List the name of each class, one a line.")
    with sole_writer(out):
        try:
            _write(files, out, options, labels)
        except _WouldRound as place:
            notice(f"{place} is not float16 like those before, so the import restarts in float32.")
            _write(files, out, replace(options, dtype="float32"), labels)


def has_boxes(path: Path) -> bool:
    with FeatureStore(path) as store:
        return any(store[image].boxes is not None for image in islice(store, 1))


def _write(files: Sequence[Path], out: Path, options: ImportOptions, labels: Sequence[str]) -> None:
    rows = checked(_read(files, out, options), labels)
    if not (first := list(islice(rows, FINGERPRINT_IMAGES))):
        raise InputError(f"{files[0]} has no image with regions. Give a file of features.")
    dtype = options.dtype or first[0].regions.features.dtype.name
    # A file does not say what made it. Without a name, only the same values show the same detector.
    values = [row.regions.features.astype("float32").tobytes() for row in first]
    provenance = {
        "settings": {"detector": "imported", "weights": options.detector or files[0].name},
        "weights_digest": content_key(*([options.detector] if options.detector else values)),
        "dtype": dtype,
        "regions": "detected",
    }

    def images() -> Iterator[tuple[str, Regions]]:
        for place, image, regions in _counted(chain(first, rows)):
            if not options.dtype and not np.can_cast(regions.features.dtype, dtype):
                raise _WouldRound(place)
            yield image, regions

    write_store(out, images(), provenance, dtype, labels)


def _counted(rows: Iterable[ImageRow]) -> Iterator[ImageRow]:
    for count, row in enumerate(rows, start=1):
        yield row
        if count % REPORT_EVERY == 0:
            notice(f"importing: {count:,} images, at {row.place}")


def _read(files: Sequence[Path], out: Path, options: ImportOptions) -> Iterable[ImageRow]:
    if all(file.is_dir() for file in files):
        found = [each for folder in files for each in files_of(folder)]
        refuse_overwriting(out, (file for _, file in found))
        read = read_files(_listed(found, options.images, "the folder"), options.channels)
        return read if options.keep_zeros else without_padding(read)
    for file in files:
        if file.is_dir():
            raise InputError(f"{file} is a folder, but other inputs are not. Give one kind.")
        if not file.is_file():
            raise InputError(f"There is no file {file}. Check the path.")
    if arrays := [file for file in files if file.suffix.lower() in ARRAY_SUFFIXES]:
        if len(arrays) != len(files):
            raise InputError(f"{arrays[0]} is an array, but other files are not. Give one kind.")
        if len(options.images) != len(files):
            raise InputError(
                f"{name_some([str(file) for file in files])}: an array has no image ids. Give "
                "--images LIST once for each file, in their order, with a line for each row. "
                "If each file is of one image, name their folder instead."
            )
        pairs = zip(files, options.images, strict=True)
        # Every file's shape is checked before the first is read.
        return chain(*[read_arrays(*pair, options.channels, options.keep_zeros) for pair in pairs])
    for file in files:
        with file.open("rb") as opened:
            if opened.read(8).startswith(BINARY_STARTS):
                raise InputError(
                    f"{file} is not a TSV. Unpack an archive; end the name of an array in .npy, "
                    ".npz or .pth; a simmt store needs no import."
                )
    rows = ((row.image, row) for file in files for row in read_tsv(file))
    return (row._replace(image=image) for image, row in _listed(rows, options.images, "the TSV"))


def _listed(
    entries: Iterable[tuple[str, Found]], lists: Sequence[Path], source: str
) -> Iterator[tuple[str, Found]]:
    """The listed images, or all. Caffe's release calls COCO_val2014_000000000042 just 42."""
    if not lists:
        yield from entries
        return
    wanted = {image: image for path in lists for image in read_image_list(path)}
    lacking = dict.fromkeys(wanted)
    for image in lacking:
        if match := re.fullmatch(r"COCO_[a-z]+\d{4}_0*(\d+)", image):
            wanted.setdefault(match[1], image)
    found = False
    for image, entry in entries:
        if image in wanted:
            found = True
            lacking.pop(wanted[image], None)
            yield wanted[image], entry
    if not found:
        raise InputError(f"No image of {lists[0]} is in {source}. Check or leave out --images.")
    if lacking:
        notice(f"{len(lacking):,} listed images are not in {source}: {name_some(list(lacking))}.")
