"""Checking that the parts of a plan fit each other, before any stage meets a mistake.

The types have checked each block by itself, and each kind of system knows its own needs. None of
this loads torch, unless `params.yaml` names a plugin that does.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import MISSING, fields
from typing import TypeVar

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from simmt.common.plugin_files import plugin_fingerprints
from simmt.common.plugins import load_plugin
from simmt.model.policies import Policy, WaitLearnt, policy_named
from simmt.pipeline.metrics import METRIC_NAMES
from simmt.pipeline.plan import Plan, System, paths
from simmt.pipeline.plan.data import DEMO_LANGS, NONE, AddedText
from simmt.pipeline.plan.parsing import parse, plugin_object, value_at
from simmt.pipeline.plan.plan import REQUIRED
from simmt.pipeline.plan.training import FusionChoice, FusionParams, merged_train
from simmt.pipeline.runtime.dvc_files import PIPELINE_FILE

Item = TypeVar("Item")


def check(plan: Plan, has_pipeline: bool = True) -> Plan:
    """Raise one error that lists every mistake. This loads the user's plugins."""
    mistakes = plan.mistakes
    if has_pipeline:
        mistakes.add(*missing_keys(plan))
    for key in REQUIRED:
        if not (key in plan.params.model_fields_set or mistakes.covers(key)):
            mistakes.add(f"{key} is missing. Add it, as the presets have it.")
    mistakes.add(*_repeated_names(plan))
    _check_plugins(plan)
    for name, entry in plan.params.added_text.items():
        mistakes.add(*_unfit_text(plan, name, entry))
    for kind in plan.kinds:
        mistakes.add(*kind.block_problems(plan))
    for system in plan.systems:
        with mistakes.noting(system.key):
            for problem in system.problems(plan):
                mistakes.add(problem)
    mistakes.add(*_unfit_data(plan), *_unfit_evaluation(plan))
    mistakes.raise_all()
    return plan


def plugin_uses(plan: Plan) -> dict[str, dict[str, str]]:
    """The name of each note that the stage `plugins` writes, and the digests that it holds."""
    params = plan.params
    used: dict[str, object] = {
        "evaluate": [params.evaluate.own_policies, params.evaluate.own_metrics]
    }
    used |= {key: entry.model_dump() for _, key, entry in plan.entries("features")}
    for block in ("pretrained", "text_systems", "image_systems", "fine_tune.recipes"):
        for _, key, entry in plan.entries(block):
            train = merged_train(params.train.model_dump(), entry.train)
            own = entry.fusion.model_dump(exclude_unset=True) if block == "image_systems" else None
            used[key] = [train, {} if own is None else params.fusion.model_dump() | own]
    notes = {f"{key}.json": plugin_fingerprints(values, plan.root) for key, values in used.items()}
    for name in params.features:  # extraction watches data/weights, which a clone may lack
        files = notes[note := f"features.{name}.json"]
        notes[note] = {
            file: files[file] for file in files if not paths.lies_in(file, paths.WEIGHTS)
        }
    return notes


def missing_keys(plan: Plan) -> Iterator[str]:
    """DVC would miss a key that a stage watches only when that stage's turn came."""

    def has(values: object, key: str) -> bool:
        parent, _, last = key.rpartition(".")
        block = value_at(values, parent) if parent else values
        return isinstance(block, dict) and last in block

    def templated(part: object) -> list[str]:
        return re.findall(r"\$\{([^}[]+)", str(part))

    try:
        pipeline = YAML(typ="safe").load(plan.root / PIPELINE_FILE)
        stages, defaults = pipeline["stages"].values(), pipeline.get("vars", [])
    except (OSError, YAMLError, LookupError, TypeError, AttributeError):
        return  # what is wrong with dvc.yaml itself is for DVC to say
    needed = [key for key in templated(stages) if not any(has(each, key) for each in defaults)]
    for stage in (each for each in stages if isinstance(each, dict)):
        if all(value_at(plan.values, key) for key in templated(stage.get("matrix"))):
            needed += [k for k in stage.get("params", ()) if isinstance(k, str) and "$" not in k]
    for key in dict.fromkeys(needed):
        is_ours = key.partition(".")[0] in type(plan.params).model_fields
        if is_ours and not (has(plan.values, key) or plan.mistakes.covers(key)):
            yield f"{key} is missing. Add it, as the presets have it."


def _repeated(items: Iterable[Item]) -> list[Item]:
    return [item for item, count in Counter(items).items() if count > 1]


def _repeated_names(plan: Plan) -> Iterator[str]:
    for key in ("langs", "seeds"):
        yield from (f"{key} lists {each} twice. Keep one." for each in _repeated(plan.block(key)))
    by_name, folders = defaultdict[str, list[System]](list), defaultdict[str, set[System]](set)
    for system in plan.systems:
        if system.is_scored or system.home == paths.MODELS:
            by_name[system.name].append(system)
            # The runs of files from elsewhere are known only once the text has been read.
            for lang in plan.params.langs:
                for run in System.runs(system, plan, lang):
                    has_folder = system.is_network or system.is_trained
                    for name in (run.name, run.folder.name) if has_folder else (run.name,):
                        folders[name].add(system)
    clashes = [f"both be saved as {name}" for name, users in folders.items() if len(users) > 1]
    for name, (first, *others) in by_name.items():
        # A text-only system may share its name with one of its kind that sees pictures.
        sights = {each.features is None for each in (first, *others) if type(each) is type(first)}
        if len(sights) <= len(others):
            yield f"two systems are called {name}: {first.key} and {others[0].key}. Rename one."
            return
    yield from (f"two systems would {clash}. Rename one." for clash in clashes[:1])


def _check_plugins(plan: Plan) -> None:
    """Also the shared fusion, since a mistake in it would go unseen if no system used it."""
    mistakes, root = plan.mistakes, plan.root
    with mistakes.noting("fusion"):
        fusion = FusionChoice(plan.params.fusion, FusionParams(), root)
        kind, options = fusion.traits.options_type, fusion.shared_options()
        # Each system may give what a plugin requires.
        required = (f.name for f in fields(kind) if f.default is f.default_factory is MISSING)
        if all(name in options for name in required):
            mistakes.parse(kind, options, "fusion")
    for name, key, entry in plan.entries("evaluate.own_policies"):
        if name == "full" or name.startswith("wait-"):
            mistakes.add(f"{key} sounds built in. Rename it.")
        with mistakes.noting(key):
            plugin_object(entry, Policy, key, root)
    for name, key, entry in plan.entries("evaluate.own_metrics"):
        from simmt.pipeline.metrics.means import SentenceMetric

        if name in METRIC_NAMES:
            mistakes.add(f"{key} has the name of one of simmt's own scores. Rename it.")
        with mistakes.noting(key):
            plugin_object(entry, SentenceMetric, key, root)
    for _, key, settings in plan.entries("features"):
        if settings.is_plugin:
            from simmt.features.extending import Extractor

            with mistakes.noting(key):
                kind = load_plugin(settings.detector, Extractor, root).options_type
                parse(kind, settings.options or {}, f"{key}.options")


def _unfit_text(plan: Plan, name: str, entry: AddedText) -> Iterator[str]:
    key, known = f"added_text.{name}", plan.systems_in(paths.TEACHERS)
    if name in plan.extra_text:
        yield f"{name} is in both added_text and corpus.extra. Rename one."
    if entry.text == "descriptions" and not (plan.descriptions or plan.mistakes.hides("corpus")):
        yield f"{key} takes descriptions. Name their files in corpus.descriptions."
    for each in entry.teacher:
        plan.mistakes.known(f"{key}.teacher", each, known, "teachers")
    teachers = [known[each] for each in entry.teacher if each in known]
    is_mixed = len({each.reverse for each in teachers}) > 1
    if len(teachers) > 1 and (is_mixed or not all(each.is_network for each in teachers)):
        yield f"{key} has teachers that make no ensemble. Name our models of one direction."
    if entry.text == "captions" and any(each.reverse for each in teachers):
        yield f"{key} takes captions in the source language. Name a teacher without `reverse`."
    for teacher in teachers:
        if (obstacle := teacher.obstacle(entry.policy)) and not plan.mistakes.hides(teacher.key):
            yield f"{key} cannot use the policy {entry.policy}, as {teacher.key} {obstacle}"


def _unfit_data(plan: Plan) -> Iterator[str]:
    params = plan.params
    if NONE in params.features:
        yield f"features: the name {NONE} marks text-only systems in the scores. Rename it."
    for name in params.probes.contrastive:
        plan.mistakes.known("probes.contrastive", name, plan.splits, "corpus.splits")
    if params.probes.masks and not (params.align or plan.mistakes.hides("align")):
        yield "probes.masks needs the phrases of Entities. Set `align: [entities]`."
    if params.probes.masks and params.corpus.source != "en":
        yield "probes.masks is for English sources. Empty it."
    for lang in params.langs:
        if params.demo.draw and lang not in DEMO_LANGS:
            yield f"the demo has no {lang}. Choose langs from de, fr and cs."


def _unfit_evaluation(plan: Plan) -> Iterator[str]:
    params, mistakes = plan.params.evaluate, plan.mistakes
    helpers = [each for each in plan.systems if each.home != paths.MODELS]
    for name in params.also:
        mistakes.known("evaluate.also", name, (each.name for each in helpers))
    for each in helpers:
        if each.is_scored and each.reverse:
            yield f"evaluate.also names {each.name}, which translates the other way. Remove it."
    scored = [each for each in plan.systems if each.is_scored and each.features != []]
    names = dict.fromkeys(each.name for each in scored)
    idle = {each.name: each for each in plan.systems if each.features == []}
    rivals = [("evaluate.against", name) for name in params.against]
    if params.baseline and "baseline" in params.model_fields_set:
        rivals.insert(0, ("evaluate.baseline", params.baseline))
    for key, name in rivals if scored else ():
        if name not in names and any(each.name == name for each in helpers):
            yield f"{key} names {name}, which is not scored. Add it to evaluate.also."
        elif name in idle and name not in names:
            if not mistakes.hides("features", idle[name].key):
                yield f"{key} names {name}, which has no feature set to run on. Name another."
        else:
            mistakes.known(key, name, names)
    if mistakes.messages:  # what follows could be the echo of another mistake
        return
    if not plan.translates:
        for system in plan.systems[:1]:
            yield f"evaluate.policies is empty, so {system.key} cannot be scored. List a policy."
        return
    if not (networks := [each for each in scored if each.is_network]):
        yield (
            "no system is listed. Add one to text_systems, or set `evaluate.policies: []` to make "
            "only the features and alignments."
        )
    for lang in plan.params.langs if networks else ():
        if not any(each.runs(plan, lang) for each in networks):
            yield f"no system has {lang} in its `langs`. Add it to one, or remove that language."
    all_learnt = all(isinstance(policy_named(name), WaitLearnt) for name in params.policies)
    if all_learnt and not any(each.recipe and each.recipe.learn_policy for each in scored):
        yield "evaluate.policies has only learnt ones. Give some system `learn_policy: true`."
