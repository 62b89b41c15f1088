"""Reading and writing the HDF5 feature store. docs/features.md describes the file."""

import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
from numpy.typing import NDArray

from simmt.common.atomic import atomic_file
from simmt.common.console import uninterrupted
from simmt.common.errors import InputError
from simmt.features.regions import OPTIONAL_ARRAYS, Regions

FORMAT = "simmt-features"
VERSION = 1
CHUNK_BYTES = 32_768


class FeatureStore(Mapping[str, Regions]):
    """Regions by image id, read when asked for. Forked and spawned workers can share a store."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._file: h5py.File | None = None
        self._datasets: dict[str, h5py.Dataset] = {}
        self._process = 0
        with self._reading():
            file = self._open()
            self.provenance: dict[str, Any] = json.loads(file.attrs["provenance"])
            self.object_labels: list[str] = list(file["object_labels"].asstr()[:])
            self.width: int = file["features"].shape[1]
            self._rows = {name: row for row, name in enumerate(file["image_ids"].asstr()[:])}
            self._offsets: list[int] = file["offsets"][:].tolist()
            self._sizes: list[list[int]] = file["image_sizes"][:].tolist()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, KeyError, RuntimeError) as error:
            raise InputError(
                f"{self.path} is damaged or not a feature store ({error}). Pull or make it again."
            ) from None

    def _open(self) -> h5py.File:
        if self._file is not None and self._process == os.getpid():
            return self._file
        self.close()  # HDF5 handles must not cross a fork
        if not self.path.is_file():
            raise InputError(f"There is no feature store at {self.path}. Extract features first.")
        with self._reading():
            file = h5py.File(self.path, "r", locking=False, rdcc_nbytes=0)
        if file.attrs.get("format") != FORMAT:
            raise InputError(f"{self.path} is not a simmt store. Extract or import one.")
        if file.attrs["version"] > VERSION:
            raise InputError(f"{self.path} was written by a newer simmt. Upgrade simmt to read it.")
        self._datasets = {n: file[n] for n in ("features", *OPTIONAL_ARRAYS) if n in file}
        self._file, self._process = file, os.getpid()
        return file

    def _span(self, image_id: str) -> slice:
        if image_id not in self._rows:
            raise KeyError(f"{self.path} has no image {image_id!r}")
        self._open()
        row = self._rows[image_id]
        return slice(self._offsets[row], self._offsets[row + 1])

    def __getitem__(self, image_id: str) -> Regions:
        span = self._span(image_id)
        width, height = self._sizes[self._rows[image_id]]
        with self._reading():
            arrays = {name: dataset[span] for name, dataset in self._datasets.items()}
        return Regions(image_size=(width, height), provenance=self.provenance, **arrays)

    def features(self, image_id: str) -> NDArray[Any]:
        """`store[image_id].features`, without reading the other arrays."""
        span = self._span(image_id)
        with self._reading():
            return np.asarray(self._datasets["features"][span])

    def images_by_work_key(self) -> dict[str, str]:
        """A key digests all that made an entry. Imported features have none."""
        with self._reading():
            if "work_keys" not in (file := self._open()):
                return {}
            return dict(zip(file["work_keys"].asstr()[:], self._rows, strict=True))

    def __contains__(self, image_id: object) -> bool:
        return image_id in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_file": None, "_datasets": {}}

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file, self._datasets = None, {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def write_store(
    path: Path,
    images: Iterable[tuple[str, Regions]],
    provenance: Mapping[str, Any],
    dtype: str = "float16",
    object_labels: Sequence[str] = (),
    work_keys: Mapping[str, str] = {},
) -> None:
    """Write a store, holding one image in memory at a time.

    `provenance` and `work_keys` are read after `images`.
    """
    sizes: dict[str, tuple[int, int]] = {}
    offsets = [0]
    datasets: dict[str, h5py.Dataset] = {}
    with atomic_file(path) as partial, Hdf5Output(partial) as output:
        for image_id, regions in images:
            if image_id in sizes:
                raise InputError(f"Two images have the id {image_id}. Ids must be unique.")
            arrays = regions.arrays()
            arrays["features"] = stored_features(regions.features, dtype, image_id)
            with output.writing() as file:
                datasets = datasets or {n: _growing_dataset(file, n, a) for n, a in arrays.items()}
                _append(datasets, arrays, image_id)
            sizes[image_id] = regions.image_size
            offsets.append(offsets[-1] + len(regions))
        with output.writing() as file:
            if not datasets:
                file.create_dataset("features", (0, 0), dtype)
            for name, strings in (("image_ids", sizes), ("object_labels", object_labels)):
                file.create_dataset(name, data=list(strings), dtype=h5py.string_dtype())
            if work_keys:
                file["work_keys"] = np.array([work_keys[name] for name in sizes], dtype="S")
            file["image_sizes"] = np.array(list(sizes.values()), dtype=np.int64).reshape(-1, 2)
            file["offsets"] = np.array(offsets, dtype=np.int64)
            file.attrs["format"], file.attrs["version"] = FORMAT, VERSION
            file.attrs["provenance"] = json.dumps(provenance, sort_keys=True)


def stored_features(features: NDArray[Any], dtype: str, image_id: str) -> NDArray[Any]:
    """`features` as `dtype`, refusing values that it cannot hold."""
    if not np.isfinite(features).all():
        raise InputError(f"Image {image_id} gave features that are not finite. Check the weights.")
    may_overflow = features.size and features.dtype != dtype
    if may_overflow and np.abs(features).max() > np.finfo(np.dtype(dtype)).max:
        raise InputError(f"The features of image {image_id} overflow {dtype}. Store float32.")
    return features.astype(dtype, copy=False)


def _append(
    datasets: Mapping[str, h5py.Dataset], arrays: Mapping[str, NDArray[Any]], image_id: str
) -> None:
    count = len(arrays["features"])
    expected = {name: (count, *data.shape[1:]) for name, data in datasets.items()}
    if (shapes := {name: array.shape for name, array in arrays.items()}) != expected:
        raise InputError(f"Image {image_id} has arrays {shapes}; expected {expected}.")
    for name, dataset in datasets.items():
        end = len(dataset)
        dataset.resize(end + count, axis=0)
        dataset[end:] = arrays[name]


def _growing_dataset(file: h5py.File, name: str, like: NDArray[Any]) -> h5py.Dataset:
    row, dtype = like.shape[1:], np.dtype(OPTIONAL_ARRAYS.get(name, like.dtype))
    rows_a_chunk = max(1, CHUNK_BYTES // (dtype.itemsize * int(np.prod(row))))
    return file.create_dataset(
        name, (0, *row), dtype, maxshape=(None, *row), chunks=(rows_a_chunk, *row)
    )


class Hdf5Output:
    """A file that may meet a full disk. HDF5 itself crashes the process after a failed write."""

    def __init__(self, path: Path) -> None:
        self._raw = _QuietFile(path, "w+")
        self._file = h5py.File(self._raw, "w")

    @contextmanager
    def writing(self) -> Iterator[h5py.File]:
        with uninterrupted():  # a signal's exception inside `write` would be a failure too
            yield self._file
        if self._raw.failure:
            raise self._raw.failure

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._raw, self.writing() as file:
            file.close()


class _QuietFile(io.FileIO):
    """Keeps a failure to itself, for us to raise once HDF5 has returned."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return size

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = error
            return size or 0
