"""Keeping a store that `simmt extract` is about to replace with fewer or other regions."""

import os
import shutil
from collections.abc import Collection
from itertools import count
from pathlib import Path

from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.features.store import FeatureStore


def keep_if_not_covered(out: Path, images: Collection[str], regions: str) -> None:
    try:
        with FeatureStore(out) as store:
            if store.provenance.get("regions") == regions and store.keys() <= set(images):
                return
    except InputError:
        return
    names = (out.with_name(f"{out.stem}.replaced-{number}{out.suffix}") for number in count(1))
    kept = next(name for name in names if not name.exists() or name.samefile(out))
    if not kept.exists():
        try:
            os.link(out.resolve(), kept)
        except OSError:
            shutil.copyfile(out, kept)
    notice(
        f"{out} has regions that this run does not make, so it is kept as {kept}. To add images "
        "to a store, name the old ones too; they are not extracted again."
    )
