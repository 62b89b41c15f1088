"""Writing an HDF5 file that may meet a full disk. HDF5 crashes the process after a failed write."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import h5py

from simmt.common.signals import uninterrupted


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


class Hdf5Output:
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
