"""Freeing the disk that the work cache takes."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

# Not `pace`: those few bytes are what makes `train.minutes` the same steps every time.
KINDS = ("features", "training", "translations", "taught")
# Only files that we named, since SIMMT_WORK may point at a folder that holds others.
PIECE = re.compile(
    r"\.?[0-9a-f]{32}\.(safetensors|policy\.safetensors|json|zip)(\.[0-9a-f]{12}\.partial)?"
)
SECONDS_A_DAY = 86_400


def pieces(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if PIECE.fullmatch(path.name) and path.is_file())


def prune(folder: Path, days: float, dry_run: bool) -> tuple[int, int]:
    """Delete the pieces that are older than `days`. Returns the bytes freed and kept."""
    limit, freed, kept = time.time() - days * SECONDS_A_DAY, 0, 0
    for path in list(pieces(folder)):
        status = path.stat()
        if status.st_mtime > limit:
            kept += status.st_size
            continue
        freed += status.st_size
        if not dry_run:
            path.unlink()
    return freed, kept
