"""Shortening a whole preset for a first try."""

from pathlib import Path
from typing import Any

from simmt.pipeline.plan import TRAIN, VAL, Plan
from simmt.pipeline.plan.parsing import value_at
from simmt.pipeline.plan.systems import merged_train

PICTURED_SENTENCES = 200  # of each split; extraction would otherwise take hours
ADDED_SENTENCES = 1000  # of each added text
LEAST_MINUTES = 0.01


def shorten(values: Any, minutes: float) -> None:
    """Share `minutes` among a language's trainings, and cut what is extracted and scored."""
    values["seeds"][1:] = []
    policies, splits = values["evaluate"]["policies"], values["corpus"]["splits"]
    policies[1:] = [each for each in policies[1:] if each == "full"]
    for name in [name for name in splits if name not in (TRAIN, VAL)][1:]:
        del splits[name]
    if values["features"] and not values["demo"]["draw"]:
        values["images"]["limit"] = PICTURED_SENTENCES

    plan = Plan(values, Path())
    trained = [each.members[0].system for each in plan.decoders(plan.params.langs[0])]
    trained += plan.pretrained.values()
    trained += [each for each in plan.image_systems.values() if each.describes == "source"]
    lang = plan.params.langs[0]
    trained += [each for name, each in plan.teachers.items() if plan.teacher(name, lang).is_trained]
    for system in (*values["text_systems"].values(), *values["image_systems"].values()):
        system.pop("learn_policy", None)  # no policy that is left would use it
    for text in values.get("added_text", {}).values():
        text["select"] = ADDED_SENTENCES
    for system in values["evaluate"].get("phrase_based", {}).values():
        system["tuning_rounds"] = 0
    # A preset that gives its trainings minutes keeps their proportions.
    usual = {s.key: merged_train(plan.params.train, s.entry.train).get("minutes") for s in trained}
    weights = {key: float(each or 1) if all(usual.values()) else 1 for key, each in usual.items()}
    total = sum(weights[system.key] for system in trained)
    shares = {key: max(LEAST_MINUTES, round(minutes * weights[key] / total, 2)) for key in weights}
    values["train"]["minutes"] = longest = max(shares.values())
    for key, share in shares.items():
        if share != longest or own_minutes(values, key):
            value_at(values, key).setdefault("train", {})["minutes"] = share


def own_minutes(values: Any, key: str) -> bool:
    """Whether the system at this dotted key sets aside the shared `train.minutes`."""
    return value_at(values, f"{key}.train.minutes") is not None
