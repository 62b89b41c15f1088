"""Which of the user's own code each system, feature set and policy uses."""

import json
from typing import Any

from simmt.common.plugins import plugin_digests
from simmt.pipeline.common import paths
from simmt.pipeline.common.declaration import value_at

TRAINED = ("pretrained", "text_systems", "image_systems", "fine_tune.recipes")


def plugin_uses(params: dict[str, Any]) -> dict[str, dict[str, str]]:
    """Each note's file name, and the digests that it holds."""
    used = {"evaluate": params.get("evaluate")}
    used |= {f"features.{name}": each for name, each in params["features"].items()}
    for block in TRAINED:
        for name, entry in (value_at(params, block) or {}).items():
            # As the entry and the shared blocks are merged for training.
            shared = ("train", "fusion") if block == "image_systems" else ("train",)
            used[f"{block}.{name}"] = [
                params.get(key, {}) | (value_at(entry, key) or {}) for key in shared
            ]
    return {f"{key}.json": plugin_digests(values) for key, values in used.items()}


def notes_hold(params: dict[str, Any]) -> bool:
    """Whether the stage `plugins` would leave the notes that exist as they are."""
    notes = {paths.PLUGIN_USES / name: uses for name, uses in plugin_uses(params).items()}
    return all(json.loads(note.read_bytes()) == notes[note] for note in notes if note.exists())
