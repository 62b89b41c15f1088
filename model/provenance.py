"""Whether features come from the detector that a model was trained with."""

from collections.abc import Mapping
from typing import Any

from simmt.common.errors import InputError

# Where the weights lay and how many regions were kept change no region's vector, and the
# precision only rounds it.
HARMLESS_SETTINGS = ("weights", "regions", "precision")
# Stores of the first release may record settings that their detector ignored.
BUTD_SETTINGS, SIZE_SETTINGS = ("selection", "proposals"), ("short_side", "long_side")


def check_same_detector(
    trained: Mapping[str, Any],
    given: Mapping[str, Any],
    model: str = "The model",
    source: str = "its input",
) -> None:
    """`trained` and `given` are the provenance of two feature stores."""
    ours, theirs = trained.get("settings", {}), given.get("settings", {})
    ignored: tuple[str, ...] = () if ours.get("detector") == "butd" else BUTD_SETTINGS
    ignored += SIZE_SETTINGS if ours.get("detector") == "noise" else ()
    differing = [
        key
        for key in sorted({*ours, *theirs})
        if key not in (*HARMLESS_SETTINGS, *ignored) and ours.get(key) != theirs.get(key)
    ]
    if not differing and trained.get("weights_digest") == given.get("weights_digest"):
        return
    shown = [] if "detector" in differing else differing
    remedy = "Use features made as the model's were."
    if ours.get("detector") == theirs.get("detector") == "imported":
        remedy = (
            "If one detector made both, import them with the model's --detector name, or together "
            "with the training features, those first."
        )
    raise InputError(
        f"{model} was trained on features of {describe(trained, *shown)}, but {source} has those "
        f"of {describe(given, *shown)}. {remedy}"
    )


def describe(provenance: Mapping[str, Any], *keys: str) -> str:
    """The detector, its weights and their digest, and the settings that `keys` name."""
    settings = provenance.get("settings", {})
    details = [settings.get("weights"), str(provenance.get("weights_digest", ""))[:12]]
    details += [f"{key} {settings.get(key)}" for key in keys]
    detector = settings.get("detector", "an unnamed detector")
    name = "an imported detector" if detector == "imported" else detector
    return f"{name} ({', '.join(filter(None, details)) or 'no record'})"
