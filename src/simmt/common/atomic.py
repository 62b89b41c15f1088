"""Writing that leaves either the old content or the new, never a part."""

import glob
import json
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from simmt.common.errors import InputError


def _beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:12]}.partial")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_leftovers(path: Path) -> None:
    """Remove what killed writers of `path` have left beside it."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.{'?' * 12}.partial"):
        remove(partial)


def refuse_overwriting(out: Path, inputs: Iterable[Path]) -> None:
    if out.is_file() and any(path.exists() and path.samefile(out) for path in inputs):
        raise InputError(f"{out} is one of the inputs. Name another file to write.")


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `path` if the block succeeds."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file. Name a file to write.")
    partial = _beside(path)
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename is None:  # a failed write, as to a full disk, names none
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, which replaces `path` if the block succeeds."""
    partial, previous = _beside(path), _beside(path)
    partial.mkdir()
    try:
        yield partial
        if path.exists():
            path.replace(previous)
        partial.replace(path)
        shutil.rmtree(previous, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_text_once(path: Path, text: str) -> None:
    """Of several writers at a time, the first wins, so all of them then read the same."""
    partial = _beside(path)
    try:
        partial.write_text(text, encoding="utf-8", newline="\n")
        try:
            path.hardlink_to(partial)
        except OSError:
            if not path.exists():  # a file system without hard links
                partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")
