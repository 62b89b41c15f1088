"""The store that a run replaces, whose entries need not be extracted again."""

from pathlib import Path

from simmt.common.errors import InputError
from simmt.features.regions import Regions
from simmt.features.store import FeatureStore
from simmt.pipeline.common.recorded import earlier_file


class EarlierStore:
    """It may have been pulled from a colleague, whose work cache is not here."""

    def __init__(self, out: Path) -> None:
        try:
            self._store = FeatureStore(earlier_file(out))
            self._images = self._store.images_by_work_key()
        except InputError:
            self._images = {}

    def get(self, work_key: str) -> Regions | None:
        return self._store[self._images[work_key]] if work_key in self._images else None
