"""The stores under `data/imported`, which stand in for images and their extraction."""

import shutil
from collections.abc import Collection
from pathlib import Path

from simmt.common.atomic import atomic_file
from simmt.common.console import progress
from simmt.common.errors import InputError, name_some
from simmt.features.store import FeatureStore, write_store
from simmt.pipeline.corpus.description_files import read_descriptions
from simmt.pipeline.plan import Plan, paths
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


def present_images(plan: Plan, photographs: Collection[str]) -> tuple[Collection[str], str]:
    """The images that every feature set has, and where they are, as in "not under data/images".

    Where stores or descriptions stand in for photographs, those only give the report pictures.
    Under `mask`, an image that only some sets have counts too, and the others mask it.
    """
    found: dict[str, Collection[str]] = {
        f"described in {file}": read_descriptions(plan.root / file)
        for file in plan.description_files
    }
    if (imported := imported_images(plan.root)) is not None:
        found[f"under {paths.IMPORTED}"] = imported
    elif plan.needs_photographs or not found:
        found[f"under {plan.params.inputs.images}"] = photographs
    if plan.sets_differ:
        return set[str]().union(*found.values()), " or ".join(found)
    return set.intersection(*map(set, found.values())), " and ".join(found)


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
