"""A stage's inputs: their files, their fingerprint, and noticing an edit while they are in use."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from simmt.common.atomic import write_text
from simmt.common.errors import InputError, name_some
from simmt.common.folders import files_in, full_path

NO_FILES = "d751713988987e9331980363e24189ce.dir"  # the fingerprint of an empty folder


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


def has_files(place: Path) -> bool:
    return any(file.exists() for file in files_in(place))


def fingerprint(place: Path, memory: Path, workspace: Path, left_out: Path | None = None) -> str:
    """As DVC's digest of a file or folder, which the releases' `dvc.lock` holds, but through links.

    A file is read again only if it was touched since the folder `memory` noted its digest.
    """
    if (data := workspace.resolve() / "data").is_relative_to(place.resolve()):
        raise InputError(f"The input {place} holds the workspace's outputs. Name a folder inside.")
    notes = memory / _md5(os.fsencode(place.resolve()))
    known, digests, listing = {}, {}, {}
    with suppress(OSError, ValueError):
        known = json.loads(notes.read_bytes())
    # A link may lead to a folder that holds the workspace, which changes with every run.
    for file in files_in(place, [data]):
        if file != left_out and file.is_file() and os.access(file, os.R_OK):
            status = file.stat()
            state = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            if not (digest := known.get(state)):
                with file.open("rb") as opened:
                    digest = hashlib.file_digest(opened, _md5_digest).hexdigest()
            digests[state] = listing[file.relative_to(place).as_posix()] = digest
    if digests != known:
        write_text(notes, json.dumps(digests))
    entries = [{"md5": listing[name], "relpath": name} for name in sorted(listing)]
    return listing.get(".") or f"{_md5(json.dumps(entries).encode())}.dir"


_md5_digest = partial(hashlib.md5, usedforsecurity=False)


def _md5(data: bytes) -> str:
    return _md5_digest(data).hexdigest()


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
