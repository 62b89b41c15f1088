"""Keeping two runs of a command from working on the same files. A killed run holds no lock."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simmt.common.atomic import remove_leftovers
from simmt.common.console import notice
from simmt.common.errors import InputError


def has_flock(folder: Path) -> bool:
    """Many clusters mount their shared file system without it."""
    with tempfile.TemporaryFile(dir=folder) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


@contextmanager
def exclusive(lock: Path, refusal: str) -> Iterator[None]:
    """Hold the file `lock`, which exists only meanwhile, or fail with `refusal` if another does."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(refusal) from None
        except OSError:
            notice("This file system has no locks, so do not run this command twice at once.")
        if not _is_at(lock, file.fileno()):  # its holder ended between our opening and locking it
            raise InputError(refusal)
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)


def _is_at(path: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except FileNotFoundError:
        return False


@contextmanager
def sole_writer(out: Path) -> Iterator[None]:
    """With no other writer alive, what lies half written beside `out` can be removed."""
    refusal = f"Another command is writing {out}. Wait for it, stop it, or name another output."
    # DVC ignores names that end in .partial.
    with exclusive(out.parent / f".{out.name}.lock.partial", refusal):
        remove_leftovers(out)
        yield
