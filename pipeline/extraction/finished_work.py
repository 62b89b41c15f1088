"""Which finished features an extraction may reuse, and so the precision that it goes on in."""

from pathlib import Path
from typing import Any

from simmt.common.errors import InputError
from simmt.common.options import recorded_fields
from simmt.features.extractor import BaseExtractor
from simmt.features.regions import Regions
from simmt.features.settings import without_ignored_keys
from simmt.features.store import FeatureStore
from simmt.pipeline.runtime.cache import content_key
from simmt.pipeline.runtime.code import code_keys

# What these precisions may be computed in. Such work has that precision's keys, and is counted in
# the store's provenance. Nothing is computed in int8, but stores of 0.1.0 and 0.2.0 were.
STAND_INS = {"auto": "bfloat16", "int8": "float32"}


class LastStore:
    """The store that a run replaces. It may be a colleague's, whose work cache is not here."""

    def __init__(self, path: Path) -> None:
        try:
            self._store = FeatureStore(path)
            self._images = self._store.images_by_work_key()
            self.provenance = self._store.provenance
        except InputError:
            self._images, self.provenance = {}, {}
        self.settings = self.provenance.get("settings", {})

    def get(self, work_key: str) -> Regions | None:
        return self._store[self._images[work_key]] if work_key in self._images else None


class FinishedWork:
    """`keys` stand for the settings whose features will do. New work goes under the first."""

    def __init__(self, extractor: BaseExtractor, dtype: str, last: Path, cached: Path) -> None:
        """`last` is the store that is replaced, and `cached` the work cache's folder for it."""
        self._extractor, self._dtype, self._cached = extractor, dtype, cached
        self.last, precision = LastStore(last), extractor.settings.precision
        own = [recorded_fields(extractor.settings)]
        if without_ignored_keys(self.last.settings) == own[0] != self.last.settings:
            own.append(self.last.settings)
        if precision == "auto":  # exact features are no worse
            own.append(own[0] | {"precision": "float32"})
        self.stand_in = STAND_INS.get(precision)
        others = [own[0] | {"precision": self.stand_in}] if self.stand_in else []
        self.stand_in_keys = self._keys(others)
        self.forgoes_bfloat16 = bool(extractor.in_bfloat16 and others and self._is_unrounded(own))
        if self.forgoes_bfloat16:
            extractor.in_bfloat16 = False
        is_standing_in = extractor.in_bfloat16 or precision == "int8"
        self.keys = self._keys(others + own if is_standing_in else own + others)

    def _keys(self, settings: list[dict[str, Any]]) -> list[str]:
        extractor = self._extractor
        code = "plugin" if extractor.settings.is_plugin else extractor.settings.detector
        plugin_files = extractor.provenance().get("plugin_files", [])
        return [
            content_key(revision, each, extractor.weights_digest, self._dtype, *plugin_files)
            for revision in code_keys(code)
            for each in map(_placeless, settings)
        ]

    def _is_unrounded(self, settings: list[dict[str, Any]]) -> bool:
        """Whether work with these settings exists, and none yet in bfloat16."""

        def is_cached(keys: list[str]) -> bool:
            return any(any((self._cached / key).glob("*/*.safetensors")) for key in keys)

        last = self.last.provenance
        is_stored = (
            _placeless(self.last.settings) in map(_placeless, settings)
            and last.get("weights_digest") == self._extractor.weights_digest
            and last.get("dtype") == self._dtype
        )
        if is_cached(self.stand_in_keys) or (is_stored and "computed_in" in last):
            return False
        return is_stored or is_cached(self._keys(settings))


def _placeless(settings: dict[str, Any]) -> dict[str, Any]:
    """Where the weights lie does not matter."""
    return {key: settings[key] for key in settings if key != "weights"}
