"""Whether DVC watches the files that were really opened."""

import os
import site
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path

import simmt
from simmt.common import plugins, textfiles
from simmt.common.errors import name_some
from simmt.pipeline.runtime.watch import files_dvc_sees, full_path, linked_folders

SOFTWARE = (
    *(Path(top, sub) for top in (sys.prefix, sys.base_prefix, "/usr") for sub in ("lib", "share")),
    *map(Path, (*site.getsitepackages(), site.getusersitepackages(), "/etc", "/proc", "/sys")),
    Path(simmt.__file__).parent,
)
REMEDY = (
    "Put or link such a file in a folder that the stage depends on, or add it to the stage's deps "
    "in dvc.yaml."
)


@dataclass
class Reads:
    """What Python opened. Compiled libraries, such as HDF5, open their files unseen."""

    workspace: Path
    files: set[Path] = field(default_factory=set)
    texts: set[Path] = field(default_factory=set)  # those of them that simmt read as users' text

    def unwatched(self, deps: list[Path], others: Iterable[Path]) -> tuple[list[str], list[str]]:
        """Reasons to refuse, and warnings. Files in `others` need no watching.

        Only a text from outside the deps is refused, since that is sure to decide the result.
        """
        excused = [*SOFTWARE, *others, *linked_folders(deps)]  # links have a warning of their own
        places = tuple(f"{full_path(place)}/" for place in excused)
        files = [file for file in self.files if not f"{full_path(file)}/".startswith(places)]
        if not (files := [file for file in files if file.is_file()]):
            return [], []
        seen = {_identity(file) for file in files_dvc_sees(self.workspace, deps)}
        unseen = {file for file in files if _identity(file) not in seen}
        inside = tuple(f"{full_path(dep)}/" for dep in deps)
        outside = {file for file in unseen if not f"{full_path(file)}/".startswith(inside)}
        refused = outside & self.texts
        return _about(refused, REMEDY), [
            *_about(outside - refused, REMEDY),
            *_about(unseen - outside, "`dvc check-ignore -d FILE` names the rule that hides it."),
        ]

    def note(self, file: Path, callers: list[str]) -> None:
        """A library's own files do not count, unless it opens them for a plugin."""
        if "dvclive.live" in callers:  # it reads git's and DVC's files, and decides no result
            return
        is_plugins = any(name.startswith("simmt_plugin_") for name in callers)
        if file.suffix == ".pyc":
            with suppress(ValueError):
                file = Path(source_from_cache(file))
        is_code = any(name == plugins.__name__ or "importlib" in name for name in callers)
        if is_plugins:
            self.files.add(file)
        elif textfiles.__name__ in callers and not is_code:
            self.files.add(file)
            self.texts.add(file)
        elif full_path(file).is_relative_to(full_path(self.workspace)) and not is_code:
            self.files.add(file)


_recording: list[Reads] = []


@contextmanager
def recorded_reads(workspace: Path) -> Iterator[Reads]:
    _listen()
    _recording.append(reads := Reads(workspace))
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
        is_read = isinstance(flags, int) and flags & os.O_ACCMODE == os.O_RDONLY
        if is_read and isinstance(name, str | bytes | os.PathLike):
            frames = traceback.walk_stack(sys._getframe())
            callers = [str(frame.f_globals.get("__name__")) for frame, _ in frames]
            _recording[-1].note(Path(os.fsdecode(name)), callers)

    sys.addaudithook(hear)


def _identity(file: Path) -> tuple[int, int] | None:
    """The same for every path and link to a file."""
    with suppress(OSError):
        status = file.stat()
        return status.st_dev, status.st_ino
    return None


def _about(files: set[Path], remedy: str) -> list[str]:
    names = name_some(sorted(map(str, files)), 3)
    return [f"DVC would not see a change to {names}. {remedy}"] if files else []
