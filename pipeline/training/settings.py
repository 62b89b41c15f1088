"""A system's network and training settings: the shared blocks, under its own changes."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from simmt.common.errors import InputError
from simmt.common.options import recorded_fields
from simmt.common.plugins import FORM, is_plugin
from simmt.model.config import Shape
from simmt.model.fusions import FUSIONS, fusion_named
from simmt.model.inputs import Loss
from simmt.model.policies import WaitLearnt, policy_named
from simmt.pipeline.plan import Plan, PlannedSystem
from simmt.pipeline.plan.parsing import PARAMS_FILE, parse, plugin_object
from simmt.pipeline.plan.systems import Supervision, Train, merged_train
from simmt.pipeline.training.regimes import DESCRIBING

FusionChoice = tuple[str, dict[str, Any]]  # its name and options


@dataclass(frozen=True)
class Settings:
    train: Train
    regime: str
    history: Literal["recompute", "cache"]
    supervision: Supervision
    mask: str | None = None
    extra_text: tuple[str, ...] = ()
    plugin_losses: tuple[Loss, ...] = ()


def settings_of(plan: Plan, system: PlannedSystem, start: Mapping[str, Any] = {}) -> Settings:
    """`start` is the training record of the model that it starts from, which may be empty."""
    entry, shared = system.entry, plan.params.train
    inherited = {} if "regime" in entry.model_fields_set else start
    regime = inherited.get("regime", entry.regime)
    regime = DESCRIBING if system.describes else regime
    # Wait-k training shows each target position only its own part of the source.
    suited = "recompute" if regime in ("consecutive", "prefix") else "cache"
    history: Any = entry.history or inherited.get("history", suited)
    check_policies(parse(Train, shared, "train").validate_on, "train.validate_on")
    train = parse(Train, merged_train(shared, entry.train), f"{system.key}.train")
    check_policies(train.validate_on, f"{system.key}.train.validate_on")
    if learnt := [name for name in train.validate_on if isinstance(policy_named(name), WaitLearnt)]:
        raise InputError(
            f"{PARAMS_FILE}: {system.key} cannot validate on {learnt[0]}, which it learns only "
            "after its training. Put another policy in train.validate_on."
        )
    if system.describes:
        train = train.model_copy(update={"validate_on": ["full"]})
    supervision = Supervision(**entry.model_dump(include=set(Supervision.model_fields)))
    mask = getattr(entry, "mask", start.get("mask"))
    losses = tuple(
        plugin_object(loss, Loss, f"train.losses.{name}", plan.root)
        for name, loss in train.losses.items()
    )
    return Settings(train, regime, history, supervision, mask, tuple(entry.extra_text), losses)


def shape_of(plan: Plan, system: PlannedSystem, inherited: Shape | None = None) -> Shape:
    """`inherited` is the shape of the model that it starts from, and replaces the shared block."""
    changes = getattr(system.entry, "model", {})
    parse(Shape, plan.params.model, "model")
    shared = asdict(inherited) if inherited else plan.params.model
    shape = parse(Shape, shared | changes, f"{system.key}.model")
    # The other keys decide which weights there are, or what they mean.
    fixed = [key for key in changes if not key.endswith("dropout") and key != "bidirectional"]
    if inherited and fixed:
        raise InputError(
            f"{PARAMS_FILE}: {system.key} takes its {fixed[0]} from the model that it starts "
            "from. Remove that key."
        )
    return shape


def fusion_of(plan: Plan, changes: Mapping[str, Any], where: str) -> FusionChoice:
    """A fusion takes those of the shared options that it has, under the system's `changes`."""
    shared = plan.params.fusion
    shared_name = shared.get("name", "cross-modal")
    name = changes.get("name", shared_name)
    where = f"{where}.fusion" if changes else "fusion"
    known = [each for each in FUSIONS if each != "none"]
    if not (name in known or is_plugin(name)):
        raise InputError(
            f"{PARAMS_FILE}: {where}.name is {name!r}. Use {', '.join(known)} or {FORM}."
        )
    kind = fusion_named(name, plan.root).options_type
    keys = {each.name for each in fields(kind)}
    if name == shared_name:  # a shared key that no fusion has is reported as this one's mistake
        theirs = {key.name for each in FUSIONS.values() for key in fields(each.options_type)}
        keys |= shared.keys() - theirs
    options = {key: value for key, value in shared.items() if key in keys} | dict(changes)
    options.pop("name", None)
    parsed = parse(kind, options, where)
    try:
        json.dumps(vars(parsed))  # as a model's folder keeps them
    except TypeError:
        raise InputError(
            f"The options of {name} cannot be saved. Use only numbers, text, lists and dicts."
        ) from None
    return name, recorded_fields(parsed)


def check_policies(names: Iterable[str], key: str) -> None:
    for number, name in enumerate(names):
        try:
            policy_named(name)
        except InputError as error:
            raise InputError(f"{PARAMS_FILE}: {key}.{number}: {error}") from None


def can_learn_policy(shape: Shape, settings: Settings) -> bool:
    return settings.history == "cache" and not shape.bidirectional


def check_reading(shape: Shape, settings: Settings, where: str) -> None:
    reads_whole = settings.train.validate_on == ["full"]
    reads_whole &= settings.regime in ("consecutive", DESCRIBING)
    if shape.bidirectional and not reads_whole:
        raise InputError(
            f"{PARAMS_FILE}: {where} has a bidirectional encoder, which reads whole sentences. "
            "Give it `regime: consecutive` and `validate_on: [full]`."
        )
    if settings.regime == DESCRIBING and (settings.train.risk or shape.bidirectional):
        raise InputError(
            f"{PARAMS_FILE}: {where} describes pictures, which needs a causal encoder and no risk "
            "phase. Give it `train: {risk: null}` and `model: {bidirectional: false}`."
        )
    if settings.train.risk and settings.regime == "prefix":
        raise InputError(
            f"{PARAMS_FILE}: {where} trains on cut pairs, which train.risk cannot score. "
            "Give it another regime, or `train: {risk: null}`."
        )
