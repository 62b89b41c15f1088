"""Note the revision of each part of simmt, on which the other stages depend."""

from pathlib import Path

from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.code import write_notes
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.runtime.watch import mirror
from simmt.pipeline.stages.guard import run_stage


def link_inputs(plan: Plan, home: Path) -> None:
    """`dvc exp run --temp` and `--queue` run in a copy of what git tracks, which no input is."""
    places = [paths.DATA, *vars(plan.params.inputs).values()]
    if (home / paths.CODE_LINK).is_symlink():
        places.append(paths.CODE_LINK)
    # A stage would write through a link into the workspace's own output.
    made = [paths.CODE_NOTES, paths.DEMO, paths.DERIVED]
    made += [paths.DEMO_DETECTOR] if plan.params.demo.train else []
    for place in places:
        if not any(place.is_relative_to(each) for each in made) and ".." not in place.parts:
            mirror(home / place, plan.root / place, [home / each for each in made])


def main(plan: Plan, machine: Machine) -> None:
    if machine.home:
        link_inputs(plan, machine.home)
    write_notes(paths.CODE_NOTES)


if __name__ == "__main__":
    run_stage(main)
