"""A feature store as a file for other tools."""

import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from simmt.common.atomic import atomic_file
from simmt.common.console import notice, progress
from simmt.common.errors import InputError, name_some
from simmt.common.textfiles import write_lines
from simmt.features.regions import areas, rescale
from simmt.features.store import FeatureStore
from simmt.pipeline.corpus.image_files import read_image_list
from simmt.pipeline.runtime.exclusive import sole_writer
from simmt.pipeline.tools.exchange.arrays import NPZ_NAMES
from simmt.pipeline.tools.exchange.tsv import write_tsv

SUFFIXES = (".tsv", ".npz", ".npy", ".pth", ".pt")


def export_features(
    store: FeatureStore, out: Path, images: Path | None, layout: str, channels: str
) -> int:
    """The format is that of `out`'s suffix. Returns the number of rows."""
    if (suffix := out.suffix.lower()) not in SUFFIXES:
        raise InputError(f"{out} has no known format. End its name in .tsv, .npz, .npy or .pth.")
    if not (names := read_image_list(images) if images else list(store)):
        raise InputError(f"{images or store.path} has no images. Name one that has.")
    if lacking := [name for name in names if name not in store]:
        raise InputError(f"{store.path} lacks {name_some(lacking)}. Remove them from {images}.")
    if suffix == ".tsv" and store[names[0]].boxes is None:
        raise InputError(f"{store.path} has no boxes, which a TSV needs. Export to .npz or .npy.")
    if suffix in (".tsv", ".npz") and channels == "first":
        raise InputError(f"{out} always has channels last. For --channels first, export to .npy.")

    with sole_writer(out), atomic_file(out) as partial:
        if suffix == ".tsv":
            write_tsv(partial, ((n, store[n]) for n in progress(names, out.name, "image")), layout)
            return len(names)
        arrays = _Arrays(store, names, channels)
        write = {".npz": arrays.write_npz, ".npy": arrays.write_npy}.get(suffix, arrays.write_pth)
        write(partial)
        listing = out.with_name(f"{out.name}.images.txt")
        if not images or listing.exists():  # an earlier export's list would name the wrong rows
            write_lines(listing, names)
            notice(f"{listing} names the image of each row.")
    return len(names)


class _Arrays:
    """A row for each name, padded with zeros to the most regions that any has."""

    def __init__(self, store: FeatureStore, names: Sequence[str], channels: str) -> None:
        self.store, self.names, self.is_first = store, names, channels == "first"
        self.count = max(1, *(len(store.features(name)) for name in names))

    def write_npy(self, path: Path) -> None:
        with path.open("wb") as file:
            self._write(file, "features", self.store.features)

    def write_pth(self, path: Path) -> None:
        import torch

        # torch.save takes a whole tensor, so it gets one that is mapped from a file.
        scratch = path.with_suffix(".npy")
        try:
            self.write_npy(scratch)
            with path.open("wb") as file:
                torch.save(torch.from_numpy(np.load(scratch, mmap_mode="r+")), file)
        finally:
            scratch.unlink(missing_ok=True)

    def write_npz(self, path: Path) -> None:
        present = self.store[self.names[0]].arrays()
        with zipfile.ZipFile(path, "w") as archive:
            with archive.open(zipfile.ZipInfo("order.npy"), "w") as file:
                np.save(file, np.arange(len(self.names)))
            for key, name in NPZ_NAMES.items():
                if name in present:
                    with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as file:
                        self._write(file, key, self._reader(name))

    def _reader(self, name: str) -> Callable[[str], NDArray[Any]]:
        def read(image: str) -> NDArray[Any]:
            regions = self.store[image]
            if name != "boxes":
                return regions.arrays()[name]
            shares = rescale(regions.arrays()[name], regions.image_size, (1, 1))
            return np.column_stack([shares, areas(shares)]).astype(np.float32)

        return read

    def _write(self, file: IO[bytes], label: str, read: Callable[[str], NDArray[Any]]) -> None:
        for index, name in enumerate(progress(self.names, label, "image")):
            values = read(name)
            row = np.zeros((self.count, *values.shape[1:]), values.dtype)
            row[: len(values)] = values
            row = row.T if self.is_first else row
            if index == 0:
                shape = (len(self.names), *row.shape)
                header = {"descr": row.dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(row.tobytes())
