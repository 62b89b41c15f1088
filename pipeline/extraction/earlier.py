"""The store that a run replaces, whose entries need not be extracted again."""

import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

from simmt.common.errors import InputError
from simmt.features.regions import Regions
from simmt.features.store import FeatureStore

LOCK_FILE = Path("dvc.lock")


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
    lock = YAML(typ="safe").load(LOCK_FILE) if LOCK_FILE.exists() else None
    for stage in (lock or {}).get("stages", {}).values():
        for recorded in stage.get("outs", []):
            if recorded["path"] == out.as_posix() and (digest := recorded.get("md5")):
                asked = subprocess.run(
                    [sys.executable, "-m", "dvc", "cache", "dir"], capture_output=True, text=True
                )
                return Path(asked.stdout.strip(), "files", "md5", digest[:2], digest[2:])
    return None
