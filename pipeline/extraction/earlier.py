"""The store that a run replaces, whose entries need not be extracted again."""

import subprocess
import sys
from pathlib import Path

from simmt.common.errors import InputError
from simmt.features.regions import Regions
from simmt.features.store import FeatureStore
from simmt.pipeline.common.recorded import recorded


class EarlierStore:
    """It may have been pulled from a colleague, whose work cache is not here."""

    def __init__(self, out: Path) -> None:
        try:
            self._store = FeatureStore(out if out.exists() else _in_dvc_cache(out) or out)
            self._images = self._store.images_by_work_key()
        except InputError:
            self._images = {}

    def get(self, work_key: str) -> Regions | None:
        return self._store[self._images[work_key]] if work_key in self._images else None


def _in_dvc_cache(out: Path) -> Path | None:
    """DVC deletes an output before its stage runs, but the lock file still names its content."""
    if not (digest := recorded("outs").get(out, {}).get("md5")):
        return None
    command = [sys.executable, "-m", "dvc", "cache", "dir"]
    cache = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return Path(cache, "files", "md5", digest[:2], digest[2:])
