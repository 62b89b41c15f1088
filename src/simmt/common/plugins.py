"""A user's own classes, named as `plugins/FILE.py:Class`."""

import hashlib
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from simmt.common.atomic import write_text
from simmt.common.errors import InputError

# Only files of this one folder can be named, so a model cannot point at code that lies elsewhere.
NAME = re.compile(r"(plugins/\w+\.py):(\w+)")
FORM = "plugins/FILE.py:Class"
MODULE_PREFIX = "simmt_plugin_"
OWN_MARK = Path(".dvc/tmp/simmt-workspace")  # git ignores it


def is_plugin(name: object) -> bool:
    return isinstance(name, str) and NAME.fullmatch(name) is not None


def load_plugin(name: str, base: type, workspace: Path) -> Any:
    """The class of that name, which must derive from `base`."""
    if not (match := NAME.fullmatch(name)):
        raise InputError(f"{name!r} names no class of yours. Write it as {FORM}.")
    path = workspace / match[1]
    found = getattr(_module(path.absolute(), _source(path)), match[2], None)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{path} has no {base.__name__} called {match[2]}. Derive one from it.")
    if lacking := sorted(getattr(found, "__abstractmethods__", ())):
        raise InputError(f"{match[2]} in {path} has no method {lacking[0]}. Write it.")
    return found


def mark_as_own(workspace: Path) -> None:
    """Note that this workspace was made or run here, so that models may use its plugins."""
    if not is_own(workspace):
        with suppress(OSError):  # it is read-only, or has no DVC
            identity = _identity(workspace)
            write_text(workspace / OWN_MARK, identity)


def is_own(workspace: Path) -> bool:
    try:
        return (workspace / OWN_MARK).read_bytes() == _identity(workspace).encode()
    except OSError:
        return False


def _identity(workspace: Path) -> str:
    """An archive can hold any file, but cannot choose an inode or the time of its last change."""
    made_with_it = (workspace / ".dvc/.gitignore").lstat()
    return f"{workspace.stat().st_ino} {made_with_it.st_ctime_ns}\n"


def plugin_digests(values: object, workspace: Path) -> dict[str, str]:
    """The digest of the file of every plugin that is named anywhere in these nested values."""
    return {file: file_digest(workspace / file) for file in plugin_files(values)}


def plugin_files(values: object) -> list[str]:
    return sorted({name.partition(":")[0] for name in _names_in(values)})


def file_digest(file: Path) -> str:
    return hashlib.sha256(_source(file)).hexdigest()


def _names_in(values: object) -> Iterator[str]:
    if isinstance(values, str) and is_plugin(values):
        yield values
    elif isinstance(values, Mapping | list | tuple):
        for inner in values.values() if isinstance(values, Mapping) else values:
            yield from _names_in(inner)


def _source(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read {path} ({error.strerror}). Run this in the workspace that has it."
        ) from None


@cache
def _module(path: Path, source: bytes) -> ModuleType:
    """Made from `source` itself: Python's own cache could miss an edit within the same second."""
    module = ModuleType(f"{MODULE_PREFIX}{hashlib.sha256(source).hexdigest()[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        raise InputError(f"{path}, line {line}: {type(error).__name__}: {error}") from None
    return module
