"""What each system is, in a sentence or two."""

from collections.abc import Iterator

from simmt.pipeline.evaluation.controls import is_noise
from simmt.pipeline.report.results import Results, System, extra_text

REGIMES = {
    "consecutive": "on whole sentences",
    "prefix": "on sentences and their prefixes",
    "multi-path": "under several wait-k policies",
    "describing": "on descriptions",
}
# The fusions in which beta weighs something other than the supervision of attention.
OWN_LOSSES = {
    "imagination": "to predict the picture's features",
    "second-decoder": "to go on in the source language with a second decoder",
}


def describe(results: Results, system: System) -> str:
    role = ["The baseline."] if system.name == results.baseline else []
    return " ".join([*role, *_sentences(results, system)])


def _sentences(results: Results, system: System) -> Iterator[str]:
    if further := results.further.get(system):
        yield further["summary"]
        return
    if (model := results.models.get(system)) is None:
        yield f"{'Descriptions' if results.describes else 'Translations'} made elsewhere."
        return
    member = system._replace(name=system.name.removesuffix("-ensemble"))
    if member != system and member in results.models:
        yield f"An ensemble of the seeds of {results.label(member)}."
        return
    training, fusion = model["training"], model["network"]["fusion"]
    if not system.sees_images:
        yield "Text only."
    elif is_noise(model):
        yield f"A control that gets noise in place of the picture ({fusion} fusion)."
    else:
        inputs = "The picture alone" if results.describes else "Text and picture"
        yield f"{inputs} ({system.features} features, {fusion} fusion)."
    how = REGIMES.get(training["regime"], f"under {training['regime']}")
    if system.sees_images and training["beta"] and fusion in OWN_LOSSES:
        how += f", and {OWN_LOSSES[fusion]}"
    elif system.sees_images and training["beta"]:
        how += ", with its attention supervised by gold boxes"
    elif system.sees_images and training["regions"] == "gold":
        how += ", with gold boxes as its regions"
    if parent := training.get("parent"):
        yield f"Trained further from {_name_of(results, parent.get('work_key'))} {how}."
    else:
        yield f"Trained {how}."
    if names := extra_text(training):
        yield f"Its further text is {', '.join(names)}."
    if mask := results.mask_of(system):
        yield f"The mask {mask} hides some of its source words."


def _name_of(results: Results, work_key: str | None) -> str:
    for system, model in results.models.items():
        if work_key and model["training"].get("work_key") == work_key:
            return results.label(system)
    return "a pretrained model"
