"""A new image's features, made as a model's training features were."""

from pathlib import Path
from typing import Any

import torch

from simmt.common.errors import InputError
from simmt.features.for_model import Detector
from simmt.features.images import image_size
from simmt.features.regions import Regions
from simmt.model.provenance import describe


def features_for_model(
    image: Path, model: Path, provenance: dict[str, Any], weights: str | None, device: torch.device
) -> Regions:
    if provenance["settings"]["detector"] == "imported":
        raise InputError(
            f"{model} was trained on features of {describe(provenance)}, which simmt cannot run "
            f"on {image}. Run that detector, `simmt import` its output, and give --features."
        )
    image_size(image)  # a bad picture shows before the detector loads
    return Detector(provenance, model, weights, device).regions(image)
