"""Note the revision of each part of simmt, on which the other stages depend."""

from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.code import write_notes
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def main(plan: Plan, machine: Machine) -> None:
    write_notes(paths.CODE_NOTES)


if __name__ == "__main__":
    run_stage(main)
