"""Check all of `params.yaml`, and write the version files on which the other stages depend.

Every other stage comes after this one, and DVC keeps its outputs, so a mistake removes nothing.
"""

from pathlib import Path

from simmt.common.atomic import write_text
from simmt.common.errors import InputError
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.checks import check
from simmt.pipeline.runtime.code import write_notes
from simmt.pipeline.runtime.dvc_files import OUTDATED, PIPELINE_FILE, needs_upgrade
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.runtime.watch import mirror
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


def main(plan: Plan, machine: Machine) -> None:
    if machine.home:
        link_inputs(plan, machine.home)
    check(plan)
    write_notes(paths.CODE_NOTES)
    write_text(paths.MASKS_MARK, "masks\n")


if __name__ == "__main__":
    run_stage(main, read=read_if_upgraded)
