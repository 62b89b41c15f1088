"""Noticing that an input was edited while it was in use."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from simmt.common.errors import InputError, name_some

# As in a workspace's .dvcignore.
CLUTTER = ("__pycache__", ".DS_Store", "Thumbs.db", "._*", ".*.partial", ".git", ".gitkeep")


def edited_error(names: Iterable[str]) -> InputError:
    return InputError(
        f"{name_some(sorted(names), 3)} changed while this stage ran, so its result is discarded. "
        "Run `dvc repro` again; work that still holds is reused."
    )


class Watch:
    def __init__(self, places: Iterable[Path]) -> None:
        self._places = list(places)
        self._before = self._states()

    def check(self) -> None:
        if changed := self._before.items() ^ self._states().items():
            raise edited_error({name for name, _ in changed})

    def _states(self) -> dict[str, tuple[int, int]]:
        states = {}
        for place in self._places:
            for file in files_in(place):
                with suppress(OSError):  # gone, or a broken link
                    status = file.stat()
                    states[str(file)] = (status.st_size, status.st_mtime_ns)
        return states


def files_in(place: Path) -> Iterator[Path]:
    """Like DVC, this follows a link to `place` but none to a folder inside it."""
    if not place.is_dir():
        yield place
    for parent, folders, files in os.walk(place):
        folders[:] = filter(_counts, folders)
        yield from (Path(parent, name) for name in filter(_counts, files))


def unwatched_links(places: Iterable[Path]) -> list[str]:
    """A warning for each link to a folder inside `places`: simmt reads it, but DVC does not."""
    return [
        f"DVC sees no change inside {link}, since it is a link to a folder. "
        f"Replace it with a folder of links (`cp -rs`), or use `dvc repro --force` after a change."
        for place in places
        for parent, folders, _ in os.walk(place)
        for name in sorted(folders)
        if (link := Path(parent, name)).is_symlink()
    ]


def _counts(name: str) -> bool:
    return not any(fnmatch(name, pattern) for pattern in CLUTTER)
