"""Finding images on disk. An image's id is its file's stem."""

import filecmp
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from simmt.common.console import notice
from simmt.common.errors import InputError, name_some
from simmt.common.textfiles import filled_length, read_lines

IMAGE_SUFFIXES = {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
# Pictures that a search leaves out, and names.
OTHER_PICTURES = re.compile(
    r"\.(avif|hei[cf]|hif|jxl|jp2|j2k|jpe|mpo|p[bgnp]m|tga|exr|psd|svg"
    r"|arw|cr[23]|dng|nef|orf|raf|rw2)",
    re.IGNORECASE,
)
CLUTTER = re.compile(r"\._.*|\.DS_Store|Thumbs\.db|desktop\.ini", re.IGNORECASE)


def image_id(name: str) -> str:
    """The id of a file name or a line of an image list, which may lack the extension."""
    path = Path(unicodedata.normalize("NFC", name))
    return path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name


def find_images(places: Iterable[Path], wanted: Collection[str] | None = None) -> dict[str, Path]:
    """The images among files and folders (searched recursively), sorted by id."""
    found: dict[str, Path] = {}
    others: list[Path] = []
    for place in places:
        if not place.exists():
            raise InputError(f"{place} does not exist. Name an image or a folder of images.")
        paths = [place]
        if place.is_dir():
            files = list(_walk(place))
            paths = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
            others += [path for path in files if OTHER_PICTURES.fullmatch(path.suffix)]
        for path in paths:
            name = image_id(path.name)
            if CLUTTER.fullmatch(path.name) or (wanted is not None and name not in wanted):
                continue
            if name != name.encode(errors="replace").decode():
                raise InputError(f"The name of {os.fsencode(path)!r} is not UTF-8. Rename it.")
            first = found.setdefault(name, path)
            if first != path and not filecmp.cmp(first, path, shallow=False):
                raise InputError(f"{first} and {path} differ but share the id {name}. Remove one.")
    if left_out := [str(path) for path in others if _is_missed(path, found, wanted)]:
        notice(
            f"{len(left_out):,} pictures are left out because of their format: "
            f"{name_some(left_out)}. Convert them to JPEG or PNG."
        )
    return dict(sorted(found.items()))


def _is_missed(path: Path, found: Collection[str], wanted: Collection[str] | None) -> bool:
    """One that has a converted copy, or that no list names, is not."""
    name = Path(unicodedata.normalize("NFC", path.name))
    ids = (name.stem, name.name)  # a list's line keeps a suffix that is not an image's
    if wanted is None:
        return not any(each in found for each in ids)
    return any(each in wanted and each not in found for each in ids)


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
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))


def read_image_list(path: Path) -> list[str]:
    """The image id of each line. The COCO list ends its names in `#123`."""
    lines = read_lines(path)
    return image_ids_in(lines[: filled_length(lines)], str(path))


def image_ids_in(lines: list[str], path: str) -> list[str]:
    ids = []
    for number, line in enumerate(lines, start=1):
        name = line.strip().strip('"')
        ids.append(image_id(re.sub(r"#\d+$", "", name).replace("\\", "/")))
        if not ids[-1]:
            raise InputError(f"{path}, line {number} is empty. Name an image there.")
        if "\t" in name:
            raise InputError(f"{path}, line {number} has several columns. Keep the image's name.")
    if not ids:
        raise InputError(f"{path} is empty. List the image of each sentence, one a line.")
    return ids
