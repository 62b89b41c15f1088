"""The arrays of .npy, .npz and .pth files, a row at a time and without running their code."""

import errno
import math
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.pipeline.tools.exchange.rows import MAX_IMAGE_BYTES

# What NumPy and zipfile raise on a damaged file.
DAMAGE = (
    *(ValueError, TypeError, SyntaxError, tokenize.TokenError, EOFError),
    *(zipfile.BadZipFile, zlib.error, RuntimeError, OSError),
)
Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class StoredArray:
    name: str  # for messages
    shape: tuple[int, ...]
    rows: Callable[[], Iterator[NDArray[Any]]]


@contextmanager
def _reading(name: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except DAMAGE as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # the disk's fault; a damaged zip only seeks to where it cannot
        raise InputError(f"{name} is damaged or of another type ({error}). Get it again.") from None


def open_npy(path: Path) -> StoredArray:
    return _open_stream(str(path), lambda: path.open("rb"), path)


def open_npz(path: Path, wanted: tuple[str, ...]) -> dict[str, StoredArray]:
    """Those of `wanted` that are there; the first must be. No other member is read."""
    if wanted[0] not in (keys := member_names(path)):
        raise InputError(
            f"{path} has no array `{wanted[0]}`, only {', '.join(keys) or 'other files'}. "
            "Save it under that name, or alone as .npy. If it is of one image, name its folder."
        )
    present = (key for key in wanted if key in keys)
    return {k: _open_stream(f"{path} ({k})", partial(_member, path, k), None) for k in present}


def member_names(path: Path) -> list[str]:
    with _reading(path), zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


@contextmanager
def _member(path: Path, key: str) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as file:
        yield file


def load_npy(path: Path) -> NDArray[Any]:
    return _load(str(path), lambda: path.open("rb"))


def load_member(path: Path, key: str) -> NDArray[Any]:
    return _load(f"{path} ({key})", partial(_member, path, key))


def _load(name: str, opener: Opener) -> NDArray[Any]:
    """The whole array of one image."""
    with _reading(name), opener() as file:
        shape, _, dtype = _header(name, file)
        if math.prod(shape) * dtype.itemsize > MAX_IMAGE_BYTES:
            raise InputError(
                f"{name} has the shape {list(shape)}, which is over {MAX_IMAGE_BYTES // 2**20} MiB "
                "for one image. If it holds many, name the file itself and give --images LIST."
            )
        file.seek(0)
        array: NDArray[Any] = np.lib.format.read_array(file, allow_pickle=False)
        _check_ended(name, file)
    return array


def _check_ended(name: str, file: IO[bytes]) -> None:
    if file.read(1):
        raise InputError(f"{name} goes on after its array. Save one array in a file.")


def _header(name: str, file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    if np.lib.format.read_magic(file) == (1, 0):
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, is_fortran, dtype = np.lib.format.read_array_header_2_0(file)
    if dtype.kind not in "fiu":
        raise InputError(
            f"{name} holds {dtype} values, not numbers; pickled objects are never loaded. "
            "Save one numeric array, with zero rows as padding."
        )
    return shape, is_fortran, dtype


def _open_stream(name: str, opener: Opener, plain_file: Path | None) -> StoredArray:
    with _reading(name), opener() as file:
        shape, is_fortran, dtype = _header(name, file)
    row_bytes = _check_size(name, shape, dtype.itemsize)
    if is_fortran and not plain_file:
        raise InputError(f"{name} is in Fortran order. Save np.ascontiguousarray of it.")

    def rows() -> Iterator[NDArray[Any]]:
        with _reading(name), opener() as file:
            if is_fortran and plain_file:
                yield from map(np.array, np.load(plain_file, mmap_mode="r"))
                return
            _header(name, file)
            for row in range(shape[0]):
                if len(data := file.read(row_bytes)) < row_bytes:
                    raise InputError(f"{name} ends in row {row} of {shape[0]:,}. Get it again.")
                yield np.frombuffer(data, dtype).reshape(shape[1:])
            _check_ended(name, file)

    return StoredArray(name, shape, rows)


def _check_size(name: str, shape: tuple[int, ...], item_bytes: int) -> int:
    row_bytes = math.prod(shape[1:]) * item_bytes
    if len(shape) < 2 or min(shape) < 1 or row_bytes > MAX_IMAGE_BYTES:
        raise InputError(
            f"{name} has the shape {list(shape)}. The first axis must count images, each with "
            f"some values and at most {MAX_IMAGE_BYTES // 2**20} MiB."
        )
    return row_bytes


def open_pth(path: Path) -> StoredArray:
    """A tensor, or a dict in which it is the only one or is called `features`."""
    import torch

    is_mapped = zipfile.is_zipfile(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            loaded = torch.load(path, "cpu", weights_only=True, mmap=is_mapped)
    except Exception:  # a damaged pickle can raise anything
        raise InputError(
            f"{path} is damaged, or holds more than tensors; other objects are never loaded. "
            "Save one tensor with torch.save, or an array with np.save."
        ) from None
    if isinstance(loaded, dict):
        tensors = [value for value in loaded.values() if isinstance(value, torch.Tensor)]
        loaded = loaded.get("features", tensors[0] if len(tensors) == 1 else loaded)
    if not isinstance(loaded, torch.Tensor):
        raise InputError(
            f"{path} holds a {type(loaded).__name__}. Save one tensor with a row for each image."
        )
    if loaded.layout != torch.strided or loaded.is_complex() or loaded.is_quantized:
        raise InputError(f"{path} is sparse, complex or quantised. Save a plain float tensor.")
    _check_size(str(path), tuple(loaded.shape), loaded.element_size())
    if not is_mapped:
        notice(f"{path} is in the format of PyTorch before 1.6, which is read whole into memory.")
    tensor = loaded.detach()
    dtype = torch.float16 if tensor.dtype == torch.float16 else torch.float32

    def rows() -> Iterator[NDArray[Any]]:
        return (tensor[row].to(dtype).numpy() for row in range(len(tensor)))

    return StoredArray(str(path), tuple(tensor.shape), rows)
