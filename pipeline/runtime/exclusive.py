"""Keeping two runs of a command from working on the same files. A killed run holds no lock."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from simmt.common.atomic import remove_leftovers
from simmt.common.console import notice
from simmt.common.errors import InputError


def _held(path: Path) -> FileLock | None:
    """None if the file system has no flock, as on many clusters."""
    # The library's other kind of lock is a file that could outlive a killed run.
    lock = FileLock(path, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except OSError as error:
        if isinstance(error, Timeout) or error.filename:  # it is busy, or cannot be opened
            raise
        return None
    return lock


def has_flock(folder: Path) -> bool:
    with tempfile.NamedTemporaryFile(dir=folder) as file:
        return _held(Path(file.name)) is not None


@contextmanager
def exclusive(path: Path, refusal: str) -> Iterator[None]:
    """Hold the file `path`, which exists only meanwhile, or fail with `refusal` if another does."""
    try:
        lock = _held(path)
    except Timeout:
        raise InputError(refusal) from None
    if not lock:
        notice("This file system has no locks, so do not run this command twice at once.")
    try:
        yield
    finally:
        path.unlink(missing_ok=True)  # first, as the library takes no lock on a removed file
        if lock:
            lock.release()


@contextmanager
def sole_writer(out: Path) -> Iterator[None]:
    """With no other writer alive, what lies half written beside `out` can be removed."""
    refusal = f"Another command is writing {out}. Wait for it, stop it, or name another output."
    # DVC ignores names that end in .partial.
    with exclusive(out.parent / f".{out.name}.lock.partial", refusal):
        remove_leftovers(out)
        yield
