"""A stage's inputs as DVC sees them, and noticing that one was edited while it was in use.

DVC looks into a folder of links, but not into a link to a folder inside an input.
"""

import os
from collections.abc import Collection, Iterable, Iterator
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


def linked_folders(places: Iterable[Path]) -> list[Path]:
    return [
        link
        for place in places
        for parent, folders, _ in os.walk(place)
        for name in sorted(folders)
        if (link := Path(parent, name)).is_symlink()
    ]


def unwatched_links(places: Iterable[Path]) -> list[str]:
    """A warning for each link to a folder inside `places`: simmt reads it, but DVC does not."""
    return [
        f"DVC sees no change inside {link}, since it is a link to a folder. "
        f"Replace it with a folder of links (`cp -rs`), or use `dvc repro --force` after a change."
        for link in linked_folders(places)
    ]


def mirror(source: Path, place: Path, skipped: Collection[Path] = ()) -> None:
    """Make `place` a folder of links to what `source` holds. What is there already stays."""
    if source in skipped or place.is_symlink():
        return
    if source.is_dir() and (place.is_dir() or not source.is_symlink()):
        place.mkdir(parents=True, exist_ok=True)
        for child in source.iterdir():
            if child.name != ".git":
                mirror(child, place / child.name, skipped)
    elif source.exists() and not place.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(source.resolve())


def full_path(path: Path) -> Path:
    """With its links unresolved, as DVC spells it."""
    return Path(os.path.normpath(path.absolute()))


def files_dvc_sees(workspace: Path, places: Iterable[Path]) -> Iterator[Path]:
    """By DVC's own walk, which knows `.dvcignore` and passes over other DVC projects."""
    from dvc.fs import localfs
    from dvc.ignore import DvcIgnoreFilter

    ignores = DvcIgnoreFilter(localfs, str(full_path(workspace)))
    for place in places:
        if not ignores.is_ignored(localfs, path := str(full_path(place))):
            found = ignores.find(localfs, path) if place.is_dir() else [path]
            yield from (place / os.path.relpath(file, path) for file in found)


def unfit_for_dvc(workspace: Path, places: Iterable[Path]) -> Iterator[str]:
    """What stops DVC from taking the digest of these deps."""
    for place in filter(Path.exists, places):
        if (place / ".dvc").is_dir():
            yield (
                f"{place} is a DVC project of its own, which DVC takes for no stage's input. Link "
                "a folder inside it there, or a folder of links to its files."
            )
            continue
        files = list(files_dvc_sees(workspace, [place]))
        if broken := sorted(str(file) for file in files if not os.access(file, os.R_OK)):
            yield (
                f"DVC cannot read {name_some(broken, 3)}: a link leads nowhere, or permission is "
                "lacking. Mend or remove each."
            )
        for file in files:
            if file.name == ".dvcignore":
                yield f"DVC allows no {file} inside an input. Move its lines to the workspace's."


def _counts(name: str) -> bool:
    return not any(fnmatch(name, pattern) for pattern in CLUTTER)
