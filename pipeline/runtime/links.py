"""Folders of links. DVC looks into those, but not into a link to a folder inside an input."""

from collections.abc import Collection
from pathlib import Path


def mirror(source: Path, place: Path, skipped: Collection[Path] = ()) -> None:
    """Make `place` show what `source` holds. What is there already stays."""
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
