"""Stored features for a trained model, once it is clear that they suit it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from simmt.common.errors import InputError, name_some
from simmt.features.store import FeatureStore
from simmt.model.folder import check_same_detector
from simmt.pipeline.corpus.image_files import image_id


def store_for_model(
    path: Path, images: Sequence[str], model: Path, provenance: Mapping[str, Any]
) -> FeatureStore:
    store = FeatureStore(path)
    check_same_detector(provenance, store.provenance, str(model), str(path))
    _check_has(store, images)
    return store


def only_image(store: FeatureStore, image: Path | None) -> str:
    """The id of `image`, which may be a file's name. A store of one image needs none."""
    if image is None and len(store) != 1:
        raise InputError(
            f"{store.path} has {len(store):,} images. Name one with --image ID, or one for each "
            "line with --images LIST."
        )
    name = image_id(image.name) if image else next(iter(store))
    _check_has(store, [name])
    return name


def _check_has(store: FeatureStore, images: Sequence[str]) -> None:
    if lacking := [image for image in dict.fromkeys(images) if image not in store]:
        raise InputError(
            f"{store.path} has no image {name_some(lacking)}. Name images that it has, such as "
            f"{next(iter(store), 'none')}."
        )
