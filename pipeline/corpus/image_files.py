"""Finding images on disk. An image's id is its file's stem."""

import filecmp
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from simmt.common.errors import InputError

IMAGE_SUFFIXES = {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
CLUTTER = re.compile(r"\._.*|\.DS_Store|Thumbs\.db|desktop\.ini", re.IGNORECASE)


def image_id(name: str) -> str:
    """The id of a file name or a line of an image list, which may lack the extension."""
    path = Path(unicodedata.normalize("NFC", name))
    return path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name


def find_images(places: Iterable[Path], wanted: Collection[str] | None = None) -> dict[str, Path]:
    """The images among files and folders (searched recursively), sorted by id."""
    found: dict[str, Path] = {}
    for place in places:
        if not place.exists():
            raise InputError(f"{place} does not exist. Name an image or a folder of images.")
        for path in _walk(place) if place.is_dir() else [place]:
            name = image_id(path.name)
            if CLUTTER.fullmatch(path.name) or (wanted is not None and name not in wanted):
                continue
            if name != name.encode(errors="replace").decode():
                raise InputError(f"The name of {os.fsencode(path)!r} is not UTF-8. Rename it.")
            first = found.setdefault(name, path)
            if first != path and not filecmp.cmp(first, path, shallow=False):
                raise InputError(f"{first} and {path} differ but share the id {name}. Remove one.")
    return dict(sorted(found.items()))


def _refuse(error: OSError) -> None:
    """Skipping a folder in silence would make its images look missing."""
    if Path(error.filename).name != "lost+found":
        raise InputError(f"Cannot search {error.filename}: {error.strerror}. Make it readable.")


def _walk(folder: Path) -> Iterator[Path]:
    visited: set[Path] = set()
    for parent, folders, files in os.walk(folder, onerror=_refuse, followlinks=True):
        real = Path(parent).resolve()
        if real in visited:  # a link back to a folder that was searched already
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files):
            if not name.startswith(".") and Path(name).suffix.lower() in IMAGE_SUFFIXES:
                yield Path(parent, name)
