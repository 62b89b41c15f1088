"""The files of a user's folder, through its links and less its clutter."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from fnmatch import translate
from pathlib import Path

# As in a workspace's .dvcignore.
CLUTTER = ("__pycache__", ".DS_Store", "Thumbs.db", "._*", ".*.partial", ".git", ".gitkeep")
IS_CLUTTER = re.compile("|".join(map(translate, CLUTTER))).match


def files_in(place: Path, above: Collection[Path] = ()) -> Iterator[Path]:
    """Through all links, but for those that lead back to a folder on the way, or to `above`."""
    if not place.is_dir():
        yield place
    elif not any(each.is_relative_to(place.resolve()) for each in above):
        with suppress(PermissionError), os.scandir(place) as entries:
            for entry in (each for each in entries if not IS_CLUTTER(each.name)):
                path = place / entry.name
                yield from files_in(path, [*above, place.resolve()]) if entry.is_dir() else [path]


def full_path(path: Path) -> Path:
    """With its links unresolved, as DVC spells it."""
    return Path(os.path.normpath(path.absolute()))
