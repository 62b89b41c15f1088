"""The stores under `data/imported`, which stand in for images and their extraction."""

import shutil
from collections.abc import Collection
from pathlib import Path

from simmt.common.atomic import atomic_file
from simmt.common.console import progress
from simmt.common.errors import InputError, name_some
from simmt.features.store import FeatureStore, write_store
from simmt.pipeline.plan import paths
from simmt.pipeline.plan.inputs import no_store


def imported_stores(workspace: Path) -> list[Path]:
    return sorted((workspace / paths.IMPORTED).glob("[!.]*.h5"))


def open_imported(path: Path) -> FeatureStore:
    if not path.is_file():
        raise no_store(path)
    return FeatureStore(path)


def imported_images(workspace: Path) -> set[str] | None:
    """The images that every store has, so that all systems see the same; None without a store."""
    each = [set(open_imported(path)) for path in imported_stores(workspace)]
    return set.intersection(*each) if each else None


def adopt(path: Path, images: Collection[str], out: Path) -> None:
    """Copy the images in use. A link would not do: DVC moves and protects what a stage writes."""
    with open_imported(path) as store:
        if lacking := [image for image in images if image not in store]:
            raise InputError(f"{path} has no image {name_some(lacking)}. Run `dvc repro`.")
        if len(images) == len(store):
            with atomic_file(out) as partial:
                shutil.copyfile(path, partial)
            return
        names = [image for image in store if image in images]
        chosen = ((name, store[name]) for name in progress(names, path.name, unit="image"))
        dtype = store.features(names[0]).dtype.name
        write_store(out, chosen, store.provenance, dtype, store.object_labels)
