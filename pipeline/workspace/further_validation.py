"""Checking that teachers, added text, describers and further systems fit the rest of a plan."""

from collections import Counter
from collections.abc import Iterator

from simmt.common.errors import InputError
from simmt.model.policies import WaitLearnt, policy_named
from simmt.pipeline.plan import Plan, PlannedModel
from simmt.pipeline.plan.added_text import AddedText
from simmt.pipeline.plan.systems import Teacher
from simmt.pipeline.systems.teaching import hub_wait_k
from simmt.pipeline.training.settings import check_policies, shape_of

KINDS = {
    "target": "a model with `describes: target`",
    "source": "a model with `describes: source`",
    "text": "a text-only translator",
    "any": "a translator",
}


def further_problems(plan: Plan) -> Iterator[str]:
    for name, entry in plan.params.added_text.items():
        yield from _unfit_text(plan, f"added_text.{name}", entry)
    yield from _unfit_uses_of_text(plan)
    yield from _unfit_members(plan)
    yield from _unfit_evaluation(plan)


def _unfit_text(plan: Plan, key: str, entry: AddedText) -> Iterator[str]:
    check_policies([entry.policy], f"{key}.policy")
    if entry.text == "descriptions" and not plan.descriptions:
        yield f"{key} takes descriptions. Name their files in corpus.descriptions."
    if unknown := [name for name in entry.teacher if name not in plan.teachers]:
        yield f"{key}.teacher names {unknown[0]}. Add it to teachers, or remove it."
        return
    teachers = [plan.params.teachers[name] for name in entry.teacher]
    if len(teachers) > 1 and any(t.hub or t.reverse != teachers[0].reverse for t in teachers):
        yield f"{key} has teachers that make no ensemble. Name our models of one direction."
    if entry.text == "captions" and any(each.reverse for each in teachers):
        yield f"{key} takes captions in the source language. Name a teacher without `reverse`."
    for name, teacher in zip(entry.teacher, teachers, strict=True):
        if obstacle := _obstacle(plan, name, teacher, entry.policy):
            yield f"{key} cannot use the policy {entry.policy}, as teachers.{name} {obstacle}"


def _obstacle(plan: Plan, name: str, teacher: Teacher, policy: str) -> str | None:
    if teacher.hub:
        try:
            hub_wait_k(policy)
        except InputError:
            return "is from the hub. Use full or wait-K."
    elif teacher.folder:
        return None
    elif policy != "full" and shape_of(plan, plan.teachers[name]).bidirectional:
        return "has a bidirectional encoder. Use full, or another teacher."
    elif isinstance(policy_named(policy), WaitLearnt) and not teacher.learn_policy:
        return "has not learnt one. Give it `learn_policy: true`."
    return None


def _unfit_uses_of_text(plan: Plan) -> Iterator[str]:
    added = plan.params.added_text
    if both := sorted(added.keys() & plan.params.corpus.extra.keys()):
        yield f"{both[0]} is in both added_text and corpus.extra. Rename one."
    for system in (*plan.pretrained.values(), *plan.systems):
        lone = [n for n in system.entry.extra_text if n in added and not added[n].is_parallel]
        if lone and not system.describes:
            yield f"{system.key} needs added_text.{lone[0]} translated. Give that a teacher."
        if system.describes == "target" and not plan.descriptions:
            yield f"{system.key} describes pictures. Name the files in corpus.descriptions."


def _is_of_kind(model: PlannedModel, kind: str) -> bool:
    if kind in ("target", "source"):
        return model.system.describes == kind
    return not model.system.describes and (kind == "any" or not model.features)


def _unfit_members(plan: Plan) -> Iterator[str]:
    params, wanted = plan.params.evaluate, []
    for name, chain in params.chains.items():
        wanted += [(f"chains.{name}.describer", chain.describer, "source")]
        wanted += [(f"chains.{name}.translator", chain.translator, "text")]
    for name, retrieval in params.retrieval.items():
        wanted += [(f"retrieval.{name}.describer", retrieval.describer, "target")]
        wanted += [(f"retrieval.{name}.encoder", retrieval.encoder, "text")]
    for name, reranker in params.rerankers.items():
        wanted += [(f"rerankers.{name}.models", each, "any") for each in reranker.models]
        if reranker.lists_of and reranker.lists_of not in plan.params.evaluate.phrase_based:
            wanted += [(f"rerankers.{name}.lists_of", reranker.lists_of, "any")]
    models = plan.models(plan.params.langs[0], plan.params.seeds[0])
    for key, name, kind in wanted:
        if name not in (fitting := [n for n, model in models.items() if _is_of_kind(model, kind)]):
            choices = f"Use {' or '.join(fitting)}." if fitting else "Add one."
            yield f"evaluate.{key} names {name}, which is not {KINDS[kind]}. {choices}"


def _unfit_evaluation(plan: Plan) -> Iterator[str]:
    params, names = plan.params.evaluate, Counter(plan.evaluated_systems(plan.params.langs[0]))
    for name in (name for name, count in names.items() if count > 1):
        yield f"two systems are called {name}. Rename one."
    folders = {each.name for each in plan.decoders(plan.params.langs[0])}
    for name in sorted(plan.params.evaluate.phrase_based.keys() & folders):
        yield f"two systems would both be saved as {name}. Rename one."
    for name, each in params.hub_systems.items():
        check_policies(each.policies or [], f"evaluate.hub_systems.{name}.policies")
        for policy in each.policies or ():
            hub_wait_k(policy)
    yardsticks = params.yardsticks
    if (
        yardsticks.constant or yardsticks.human or yardsticks.nearest_image
    ) and not plan.descriptions:
        yield "evaluate.yardsticks are for descriptions. Name their files in corpus.descriptions."
    elif yardsticks.human and any(each.reference_count < 2 for each in plan.descriptions.values()):
        yield "evaluate.yardsticks.human needs two descriptions an image. Remove it."
    for name in (name for name in yardsticks.nearest_image if name not in plan.features):
        yield f"evaluate.yardsticks.nearest_image names {name}. Add it to features, or remove it."
    all_learnt = all(isinstance(policy_named(name), WaitLearnt) for name in params.policies)
    if all_learnt and not any(system.entry.learn_policy for system in plan.systems):
        yield "evaluate.policies has only learnt ones. Give some system `learn_policy: true`."
