"""Which systems are the probes' controls of which."""

from collections.abc import Collection, Mapping
from typing import Any

from simmt.pipeline.plan.data import NONE

SystemKey = tuple[str, str]  # its name and its feature set


def controls_of(models: Mapping[str, Any]) -> dict[SystemKey, dict[str, SystemKey]]:
    """From the models' descriptions: for each system that sees pictures, its controls by kind.

    `noise` is the system of its own name on noise, or else the first; `masked` is the first
    text-only one. Both have its mask.
    """
    masks = {(m["system"], m["features"]): m["training"].get("mask") for m in models.values()}
    on_noise = [(m["system"], m["features"]) for m in models.values() if is_noise(m)]
    controls: dict[SystemKey, dict[str, SystemKey]] = {}
    for system, mask in masks.items():
        if system[1] == NONE:
            continue
        alike = [other for other in masks if masks[other] == mask]
        noisy = sorted((s for s in alike if s in on_noise), key=lambda s: s[0] != system[0])
        found = {
            "noise": [] if system in on_noise else noisy,
            "masked": [other for other in alike if mask and other[1] == NONE],
        }
        controls[system] = {kind: others[0] for kind, others in found.items() if others}
    return controls


def masked_apart(models: Collection[Any]) -> set[SystemKey]:
    """The systems that do another task than the rest: the masked ones, unless all are."""
    masked = [m for m in models if m["training"].get("mask")]
    return {(m["system"], m["features"]) for m in masked if len(masked) < len(models)}


def is_noise(model: Mapping[str, Any]) -> bool:
    return bool((model["provenance"] or {}).get("settings", {}).get("detector") == "noise")
