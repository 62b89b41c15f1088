"""Small feature stores, and saved models that were trained on them."""

from dataclasses import replace

import numpy as np

from simmt.features import Regions
from simmt.features.store import write_store
from simmt.model.folder import write_model
from tests.models import new_model, random_regions

BUTD = {
    "settings": {"detector": "butd", "weights": "a.pkl", "regions": 36, "short_side": 600},
    "weights_digest": "a" * 64,
}


def made_with(digest="a" * 64, **settings):
    return {"settings": BUTD["settings"] | settings, "weights_digest": digest}


def save_store(path, count=3, provenance=BUTD):
    """Images 0, 1 and so on."""
    boxes = np.float32([[0, 0, 30, 20], [30, 0, 60, 20], [0, 0, 60, 40]])
    images = ((str(n), Regions(random_regions(n), (60, 40), boxes)) for n in range(count))
    write_store(path, images, provenance, "float32")
    return path


def save_model(folder, provenance=None):
    folder.mkdir(parents=True)
    # Under these seeds, the policy and each of the first three images change the translation.
    model = new_model("cross-modal" if provenance else "none", seed=3 if provenance else 0)
    write_model(replace(model, features=provenance), folder)
    return folder
