"""Check all of `params.yaml`, and note the versions of the code and the inputs for other stages.

Every other stage comes after this one, and DVC keeps its outputs, so a mistake removes nothing.
"""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from simmt.common.atomic import remove, write_json, write_text
from simmt.common.console import notice
from simmt.common.errors import InputError, name_some
from simmt.common.plugins import mark_as_own
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.checks import check
from simmt.pipeline.plan.inputs import Inputs, no_store
from simmt.pipeline.runtime.code import write_notes
from simmt.pipeline.runtime.dvc_files import (
    FINGERPRINTS,
    OUTDATED,
    PIPELINE_FILE,
    Declaration,
    declarations,
    needs_upgrade,
    pull_missing,
    read_stages,
    records,
    stage_call,
)
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.runtime.watch import has_files, mirror
from simmt.pipeline.stages.guard import run_stage
from simmt.pipeline.systems import draft_plan


def link_inputs(plan: Plan, home: Path) -> None:
    """`dvc exp run --temp` and `--queue` run in a copy of what git tracks, which no input is."""
    places = [paths.DATA, *vars(plan.params.inputs).values()]
    # A stage would write through a link into the workspace's own output.
    made = [paths.CODE_NOTES, paths.DEMO, paths.DERIVED]
    made += [paths.DEMO_DETECTOR] if plan.params.demo.train else []
    for place in places:
        if not any(place.is_relative_to(each) for each in made) and ".." not in place.parts:
            mirror(home / place, plan.root / place, [home / each for each in made])


def read_if_upgraded(root: Path) -> Plan:
    """An older dvc.yaml would have DVC remove a stage's outputs and then fail to run it."""
    if (root / PIPELINE_FILE).exists() and needs_upgrade(root):
        raise InputError(OUTDATED)
    return draft_plan(root)


def set_aside_removed(root: Path, stages: Mapping[str, Declaration]) -> None:
    """DVC would leave the outputs of a system or feature set that is gone among the others."""
    in_use = [path for stage in stages.values() for path in (*stage.outs, *stage.deps)]
    kinds = read_stages(root / PIPELINE_FILE)[1]  # a stage that the user took out keeps its outputs
    homes, moved = (root / paths.DERIVED, root / paths.RESULTS), []
    for name, record in records(root).items():
        if name in stages or name.partition("@")[0] not in kinds or not is_ours(name, record):
            continue
        for out in (root / each["path"] for each in record.get("outs", [])):
            home = next(filter(out.is_relative_to, homes), None)
            if not (home and out.exists()) or any(path.is_relative_to(out) for path in in_use):
                continue
            if out.name == paths.MARK or not has_files(out):
                remove(out)
            else:
                place = root / paths.REMOVED / out.relative_to(home)
                others = (place.with_name(f"{place.name}.{number}") for number in count(2))
                place = next(each for each in chain([place], others) if not each.exists())
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(out, place)
                moved.append(str(out))
            with suppress(OSError):  # unless it holds more
                out.parent.rmdir()
    if moved:
        notice(f"params.yaml no longer has {name_some(moved, 3)}. Moved to {paths.REMOVED}.")


def is_ours(name: str, record: Mapping[str, object]) -> bool:
    return bool(stage_call(record.get("cmd"))[0]) or name.startswith("mark@")


def go_on_without_inputs(inputs: Inputs) -> None:
    """DVC would run every stage whose outputs were not pulled, even those that cannot run."""
    root, places = inputs.plan.root, ", ".join(map(str, inputs.absent().values()))
    notice(f"This workspace lacks {places}, so it uses what the recorded run made of them.")
    for line in inputs.left_behind().values():
        notice(line)
    try:
        pull_missing(root, [root])
    except InputError as error:  # the stages that are asked for may need none of that
        notice(str(error))


def main(plan: Plan, machine: Machine) -> None:
    if machine.home:
        link_inputs(plan, machine.home)
    check(plan)
    mark_as_own(plan.root)
    stages = declarations(plan.root)
    inputs = Inputs.of(plan, stages)
    absent = inputs.absent()
    for store in (each.store for each in plan.params.features.values() if each.store):
        if paths.IMPORTED.name not in absent and not (plan.root / store).is_file():
            raise no_store(store)
    fingerprints = inputs.fingerprints(machine.cache.digests)
    write_notes(paths.CODE_NOTES)
    write_json(FINGERPRINTS, fingerprints)
    write_text(paths.MASKS_MARK, "masks\n")
    for folder in (paths.PLUGINS, paths.WEIGHTS, *([] if plan.params.demo.draw else [paths.DEMO])):
        if not (folder.exists() or folder.is_symlink()):  # stages depend on it
            write_text(folder / ".gitkeep", "")
    if stages:
        set_aside_removed(plan.root, stages)
    if absent:
        go_on_without_inputs(inputs)


if __name__ == "__main__":
    run_stage(main, read=read_if_upgraded)
