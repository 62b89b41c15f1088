"""Whether the files that a stage really opens are watched."""

import os
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.util import source_from_cache
from itertools import takewhile
from pathlib import Path
from types import FrameType

from simmt.common import textfiles
from simmt.common.errors import InputError, name_some
from simmt.common.folders import IS_CLUTTER, full_path
from simmt.common.plugin_files import SOFTWARE
from simmt.common.plugins import MODULE_PREFIX
from simmt.pipeline.runtime.watch import files_dvc_sees


@dataclass
class Reads:
    """What Python opened. Compiled libraries, such as HDF5, open their files unseen."""

    workspace: Path
    for_plugins: list[Path] | None  # the files and folders that a plugin may read; None for all
    named: Sequence[Path] = ()  # those that are in a plugin's fingerprint
    texts: set[Path] = field(default_factory=set)  # what simmt read as users' text
    written: set[Path] = field(default_factory=set)

    def check(self, deps: list[Path], watched: Iterable[Path]) -> None:
        """Refuse a text that is neither in `watched` nor seen by DVC in the `deps`."""
        watched = list(watched)
        texts = [file for file in self.texts if file.is_file() and not _lies_in(file, watched)]
        if texts := [file for file in texts if not _is_software(str(file))]:
            seen = {_identity(file) for file in files_dvc_sees(self.workspace, deps)}
            if unseen := sorted(str(file) for file in texts if _identity(file) not in seen):
                raise InputError(
                    f"DVC would not see a change to {name_some(unseen, 3)}. Put or link such a "
                    "file in an input of the stage, or add it to the stage's deps in dvc.yaml."
                )

    def note(self, file: Path, callers: list[str]) -> None:
        """A plugin is stopped at once, or the work cache would keep what it made of the file."""
        if any(name.startswith(MODULE_PREFIX) for name in callers):
            if file.suffix == ".pyc":
                with suppress(ValueError):
                    file = Path(source_from_cache(file))
            if file.is_file() and not self._may_be_loaded(file):
                raise InputError(
                    f"A plugin reads {file}, and simmt would not see a change to it. Keep it under "
                    "plugins, data/weights or outside the workspace, and give its whole path or "
                    "its folder's as one string in the plugin's file or options."
                )
        elif textfiles.__name__ in callers and not any("importlib" in name for name in callers):
            self.texts.add(file)

    def note_written(self, file: Path) -> None:
        """A plugin that changed its own fingerprint would train afresh in every run."""
        is_ignored = any(map(IS_CLUTTER, file.parts)) or (file.exists() and not file.is_file())
        if not is_ignored and _lies_in(file, self.named):
            raise InputError(
                f"A plugin writes {file}, which counts as its input since it names that path or "
                "its folder, so every run would start afresh. Have it write to a relative path "
                "outside plugins and data, such as loss.log."
            )
        self.written.add(file)

    def _may_be_loaded(self, file: Path) -> bool:
        if self.for_plugins is None:
            return True
        if _lies_in(file, [*SOFTWARE, *self.for_plugins, *self.written]):
            return True
        # Libraries keep their downloads and settings in the home's hidden folders.
        path, home = full_path(file), Path.home()
        is_hidden = path.is_relative_to(home) and path.relative_to(home).parts[0].startswith(".")
        linked = (_identity(each) for each in self.for_plugins)
        return (is_hidden and not _lies_in(file, [self.workspace])) or _identity(file) in linked


_recording: list[Reads] = []
_SOFTWARE = tuple(f"{full_path(place)}/" for place in SOFTWARE)


@contextmanager
def recorded_reads(
    workspace: Path, for_plugins: list[Path] | None = None, named: Sequence[Path] = ()
) -> Iterator[Reads]:
    _listen()
    _recording.append(reads := Reads(workspace, for_plugins, named))
    try:
        yield reads
    finally:
        _recording.pop()


@cache
def _listen() -> None:
    """Once, since a hook cannot be removed."""

    def hear(event: str, arguments: tuple[object, ...]) -> None:
        if event != "open" or not _recording:
            return
        name, _, flags = arguments
        if isinstance(flags, int) and isinstance(name, str | bytes | os.PathLike):
            stack = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
            callers = [str(f.f_globals.get("__name__")) for f in takewhile(_acts_for_caller, stack)]
            if flags & os.O_ACCMODE == os.O_RDONLY:
                _recording[-1].note(Path(os.fsdecode(name)), callers)
            elif any(each.startswith(MODULE_PREFIX) for each in callers):
                _recording[-1].note_written(Path(os.fsdecode(name)))

    sys.addaudithook(hear)


def _acts_for_caller(frame: FrameType) -> bool:
    """What a library reads as it is imported, or to list the installed ones, is its own affair."""
    if frame.f_code.co_name == "<module>":
        return not _is_software(frame.f_code.co_filename)
    return not str(frame.f_globals.get("__name__")).startswith("importlib.metadata")


def _is_software(file: str) -> bool:
    """Without `Path`, as this is asked for each of the thousands of modules that a stage loads."""
    return os.path.abspath(file).startswith(_SOFTWARE)  # noqa: PTH100


def _lies_in(file: Path, places: Iterable[Path]) -> bool:
    return f"{full_path(file)}/".startswith(tuple(f"{full_path(place)}/" for place in places))


def _identity(file: Path) -> tuple[int, int] | None:
    """The same for every path and link to a file."""
    with suppress(OSError):
        status = file.stat()
        return status.st_dev, status.st_ino
    return None
