"""Checking that the parts of a plan fit each other, before any stage meets a mistake."""

from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from simmt.common.errors import InputError
from simmt.features.detectors import plugin_class
from simmt.model.config import Shape
from simmt.model.fusions import FUSIONS, Fusion, fusion_named
from simmt.pipeline.corpus.scenes import LANGUAGES
from simmt.pipeline.evaluation.plugin_metrics import plugin_metrics
from simmt.pipeline.extraction.feature_sets import describes_boxes
from simmt.pipeline.metrics import meteor_supports
from simmt.pipeline.plan import Plan, PlannedSystem
from simmt.pipeline.plan.parsing import PARAMS_FILE, parse
from simmt.pipeline.plan.systems import FineTuning, ImageSystem, Teacher
from simmt.pipeline.systems.network.decoder import policies_of
from simmt.pipeline.training.settings import (
    Settings,
    can_learn_policy,
    check_policies,
    check_reading,
    fusion_of,
    settings_of,
    shape_of,
)
from simmt.pipeline.workspace.further_validation import further_problems

# For each key of an entry, the block that its names come from.
REFERENCES = {"mask": "probes.masks", "extra_text": "corpus.extra", "features": "features"}


def validate(plan: Plan) -> Plan:
    params, systems = (
        plan.params,
        [*plan.teachers.values(), *plan.pretrained.values(), *plan.systems],
    )
    if lacking := [key for key in ("langs", "seeds") if not getattr(params, key)]:
        raise InputError(f"{PARAMS_FILE}: {lacking[0]} is missing. Add it.")
    if params.image_systems and all("name" in s.fusion for s in params.image_systems.values()):
        fusion_of(plan, {}, "fusion")  # or a mistake in the shared block would go unseen
    stops = {_checked_settings(plan, system).train.stop_on for system in systems}
    _check_policies_and_plugins(plan)
    problems = [*_repeated_names(plan), *_unknown_names(plan, systems), *_unfit_masks(plan)]
    problems += [each for system in systems for each in _unfit_for_images(plan, system)]
    problems += further_problems(plan)
    for name, teacher in plan.teachers.items():
        stops_on_meteor = settings_of(plan, teacher).train.stop_on == "meteor"
        is_reversed = (
            params.teachers[name].reverse and plan.teacher(name, params.langs[0]).is_trained
        )
        if is_reversed and stops_on_meteor and not meteor_supports(params.corpus.source):
            problems.append(
                f"Meteor does not cover what {teacher.key} writes. Give it `stop_on: bleu`."
            )
    for lang in params.langs:
        if params.demo.draw and lang not in LANGUAGES:
            problems.append(f"the demo has no {lang}. Choose langs from de, fr and cs.")
        elif "meteor" in stops and not meteor_supports(lang):
            problems.append(f"Meteor does not cover {lang}. Set train.stop_on to bleu or chrf.")
    if problems:
        raise InputError("\n".join(f"{PARAMS_FILE}: {each}" for each in dict.fromkeys(problems)))
    return plan


def _checked_settings(plan: Plan, system: PlannedSystem) -> Settings:
    """A system is parsed as its stage will parse it."""
    shape, settings = _as_trained(plan, system)
    if shape:
        check_reading(shape, settings, system.key)
        # A system that cannot only goes without, so `fast` still runs under any regime.
        is_needed = isinstance(system.entry, Teacher) and system.entry.learn_policy
        if is_needed and not can_learn_policy(shape, settings):
            raise InputError(
                f"{PARAMS_FILE}: {system.key} can learn a policy only with a cached history. "
                "Give it `regime: multi-path`."
            )
        if shape.shared_embeddings and not plan.params.vocabulary.shared:
            raise InputError(
                f"{PARAMS_FILE}: {system.key} shares embeddings. Set vocabulary.shared."
            )
    if isinstance(system.entry, ImageSystem):
        name, options = fusion_of(plan, system.entry.fusion, system.key)
        if shape and name in FUSIONS and shape.width % (heads := options.get("heads", 1)):
            raise InputError(
                f"{PARAMS_FILE}: {system.key} has width {shape.width}, which fusion.heads "
                f"({heads}) does not divide. Change one."
            )
    return settings


def _as_trained(plan: Plan, system: PlannedSystem) -> tuple[Shape | None, Settings]:
    """With what it inherits. The shape of a model from elsewhere is not known yet."""
    if not system.start:
        is_copied = any(getattr(system.entry, key, None) for key in ("folder", "hub"))
        return None if is_copied else shape_of(plan, system), settings_of(plan, system)
    inherited, start = _as_trained(plan, system.start)
    shape = shape_of(plan, system, inherited or Shape())
    return inherited and shape, settings_of(plan, system, vars(start) if inherited else {})


def _check_policies_and_plugins(plan: Plan) -> None:
    """The user's own classes are loaded, to check their params."""
    check_policies(plan.params.evaluate.policies, "evaluate.policies")
    policies_of(plan)
    plugin_metrics(plan)
    for name, each in plan.params.features.items():
        if each.is_plugin:
            kind = plugin_class(each, plan.root).options_type
            parse(kind, each.options or {}, f"features.{name}.options")


def _repeated_names(plan: Plan) -> list[str]:
    def repeated(items: list[Any]) -> list[Any]:
        return [item for item, count in Counter(items).items() if count > 1]

    folders = [decoder.name for decoder in plan.decoders(plan.params.langs[0])]
    return [
        f"{key} lists {item} twice. Keep one."
        for key in ("langs", "seeds")
        for item in repeated(getattr(plan.params, key))
    ] or [f"two systems would both be saved as {name}. Rename one." for name in repeated(folders)]


def _unknown_names(plan: Plan, systems: list[PlannedSystem]) -> Iterator[str]:
    params = plan.params
    named = [("probes.contrastive", split, "corpus.splits") for split in params.probes.contrastive]
    for system in systems:
        for key, block in REFERENCES.items():
            value = getattr(system.entry, key, None) or []
            names = [value] if isinstance(value, str) else value
            if key == "extra_text" and not isinstance(system.entry, Teacher):
                names = [name for name in names if name not in params.added_text]
            named += [(f"{system.key}.{key}", name, block) for name in names]
    for key, name, block in named:
        if name not in attrgetter(block)(params):
            yield f"{key} names {name}. Add it to {block}, or remove it."
    if not (evaluated := {each.system for each in plan.decoders(params.langs[0])}):
        yield "no system is listed. Add one to text_systems."
    for name in params.evaluate.ensembles:
        if name not in evaluated:
            yield f"evaluate.ensembles names {name}, which is no system. Remove it."
        elif len(params.seeds) < 2:
            yield "evaluate.ensembles needs several seeds. Add one to seeds."


def _unfit_masks(plan: Plan) -> Iterator[str]:
    if plan.params.probes.masks and not plan.params.align:
        yield "probes.masks needs the phrases of Entities. Set `align: [entities]`."
    if plan.params.probes.masks and plan.params.corpus.source != "en":
        yield "probes.masks is for English sources. Empty it."


def _unfit_for_images(plan: Plan, system: PlannedSystem) -> Iterator[str]:
    if not isinstance(entry := system.entry, ImageSystem | FineTuning):
        return
    # A fine-tuned system has its parent's fusion.
    owner = system.start if system.start and isinstance(entry, FineTuning) else system
    assert isinstance(owner.entry, ImageSystem)
    name, options = fusion_of(plan, owner.entry.fusion, owner.key)
    fusion, where = fusion_named(name, plan.root), system.key
    has_loss = fusion.loss is not Fusion.loss
    if system.describes and not fusion.needs_image:
        yield f"{where} describes pictures, which its fusion does not see. Use decoder-sum."
    if fusion.remembers and entry.regions == "gold":
        yield f"{where} would find its own picture by the gold boxes. Use detected regions."
    if fusion.writes_source and system.describes != "target":
        yield f"{where} has a fusion that is only for describing. Give it `describes: target`."
    if system.describes and entry.beta and fusion.attends:
        yield f"{where} has no source words whose attention beta could supervise. Drop beta."
    if entry.beta and not has_loss:
        yield f"{where} has a fusion with no loss for beta to weigh. Drop beta."
    is_unweighted = owner is system and "beta" not in entry.model_fields_set
    if is_unweighted and has_loss and not fusion.needs_image:
        yield f"{where} learns from the picture only through its loss. Give it a beta."
    if is_unweighted and fusion.writes_source:
        yield f"{where} trains its second decoder only through its loss. Give it a beta."

    sets = [each for each in plan.features.values() if system.uses(each.name)]
    is_gold = entry.regions == "gold"
    needs_alignments = is_gold or (bool(entry.beta) and fusion.attends)
    trains = "trains on gold boxes" if is_gold else "is supervised by boxes"
    if sets and needs_alignments and not plan.params.align:
        yield f"{where} {trains}. Set `align: [entities]`, or remove it."
    remedy = f"Remove one of the two, or list the other sets in {where}.features."
    for each in sets:
        if is_gold and each.settings.has_boxes and not describes_boxes(each):
            yield f"{where} {trains}, which features.{each.name} cannot describe. {remedy}"
        elif (needs_alignments or options.get("geometry")) and not each.settings.has_boxes:
            yield f"{where} needs boxes, and features.{each.name} is one vector an image. {remedy}"
