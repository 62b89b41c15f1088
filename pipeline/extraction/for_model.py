"""A new image's features, made as a model's training features were."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from simmt.common.errors import InputError
from simmt.features.detectors import open_extractor
from simmt.features.images import load_image
from simmt.features.regions import Regions
from simmt.features.settings import ExtractorSettings, without_ignored_keys
from simmt.model.provenance import describe


def features_for_model(
    image: Path, model: Path, provenance: dict[str, Any], weights: str | None, device: torch.device
) -> Regions:
    if provenance["settings"]["detector"] == "imported":
        raise InputError(
            f"{model} was trained on features of {describe(provenance)}, which simmt cannot run "
            f"on {image}. Run that detector, `simmt import` its output, and give --features."
        )
    pixels = load_image(image)
    recorded = provenance["settings"]["weights"]
    # A recorded path is relative to the workspace, which is usually above the model's folder.
    nearby = (folder / recorded for folder in model.absolute().parents if recorded)
    weights = weights or next((str(path) for path in nearby if path.exists()), recorded)
    # A lower precision suits one kind of device, which need not be this one.
    changes = {"weights": weights, "precision": "float32"}
    settings = ExtractorSettings(**without_ignored_keys(provenance["settings"]) | changes)
    extractor = open_extractor(settings, device)
    if extractor.weights_digest != provenance["weights_digest"]:
        raise InputError(
            f"{model} was trained on features of {recorded} ({provenance['weights_digest'][:12]}), "
            f"not of {weights} ({extractor.weights_digest[:12]}). Give those with --weights."
        )
    regions = extractor.detect(extractor.encode(pixels))
    return replace(regions, features=regions.features.astype(provenance["dtype"]))
