"""`simmt repro --dry-run`: which stages would run, and what they would cost."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from pathlib import Path

from simmt.pipeline.plan import paths
from simmt.pipeline.plan.checks import plugin_uses
from simmt.pipeline.plan.inputs import SELDOM_READ, Inputs
from simmt.pipeline.runtime.cache import WorkCache
from simmt.pipeline.runtime.code import notes
from simmt.pipeline.runtime.dvc_files import stage_call
from simmt.pipeline.tools.cluster.coordinator import DETECTED, GOLD, Splitting
from simmt.pipeline.tools.cluster.costs import Cost, Costs
from simmt.pipeline.tools.cluster.graph import Stage, Status, open_graph

# A change to any of these may leave the features of each picture as they are.
OTHER_PICTURES = {"images", "imported", "image_reader", str(paths.CODE_NOTES / "features")}


def forecast(targets: Sequence[str], splitting: Splitting, cache: WorkCache) -> Iterator[str]:
    """`code` and `plugins` are not run, so their notes are taken as they would write them."""
    plan = splitting.plan
    inputs, costs = Inputs.of(plan), Costs(plan, cache)
    fingerprints, absent = inputs.fingerprints(cache.digests), inputs.absent()
    texts = {paths.CODE_NOTES / name: text for name, text in notes().items()}
    for name, uses in plugin_uses(plan).items():
        texts[paths.PLUGIN_USES / name] = json.dumps(uses, indent=2, ensure_ascii=False) + "\n"
    # The stage `code` makes these, or in a clone pulls them.
    awaited = [paths.MASKS, paths.WEIGHTS, *([] if plan.params.demo.draw else [paths.DEMO])]
    awaited += [Path()] if absent else []
    vital = absent.keys() - {SELDOM_READ}
    changing, current, due = set[str](), 0, list[Cost]()
    with open_graph() as graph:
        for stage in (each for each in graph.stages(targets) if each.name != "code"):
            count = len(splitting.jobs(stage))
            how = f"{count} job{'s' * (count > 1)}" if count else "here"
            changes = graph.changes(stage.name, texts, fingerprints)
            if not changes and stage.needs & changing:
                how += ", if its inputs change"
            elif not (changes or graph.has_other_files(stage.name, texts, awaited)):
                current += 1
                continue
            elif not (stage.needs & changing or changes & {*fingerprints, *map(str, texts)}):
                how = "" if graph.status(stage.name) is Status.RESTORABLE else how
            changing |= {stage.name} - {"plugins"}
            if not how:
                yield f"{stage.name}: from DVC's cache"
            elif lacking := [str(absent[key]) for key in stage.inputs if key in vital]:
                yield f"{stage.name}: {how}; it cannot run without {' and '.join(lacking)}"
            else:
                due.append(cost := _cost(stage, changes, costs))
                yield f"{stage.name}: {how}; {cost}".removesuffix("; ")
    yield (
        f"Stages that are up to date: {current}."
        if due or changing
        else "Everything is up to date."
    )
    if str(total := _total(due)):
        unknown = sum(bool(each.images or each.steps) and each.seconds is None for each in due)
        rest = f" No pace is known for {unknown} of the stages." if unknown else ""
        yield f"In all, one job after another and before scoring: {total}.{rest}"


def _cost(stage: Stage, changes: set[str], costs: Costs) -> Cost:
    module, arguments = stage_call(stage.command)
    if module in (DETECTED, GOLD):
        features = costs.plan.feature_set(arguments[0])
        return costs.of_extraction(features, module == GOLD, is_same=changes <= OTHER_PICTURES)
    return costs.of_training(costs.plan.run_of_stage(*arguments)) if module == "train" else Cost()


def _total(costs: list[Cost]) -> Cost:
    columns = zip(*map(astuple, costs), strict=True)
    return Cost(*(sum(each or 0 for each in column) for column in columns))
