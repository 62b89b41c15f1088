"""Note which of the user's own code each system uses, so that an edit reruns only those."""

from simmt.common.atomic import atomic_folder, write_json
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.checks import plugin_uses
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def main(plan: Plan, machine: Machine) -> None:
    with atomic_folder(paths.PLUGIN_USES) as folder:
        for name, uses in plugin_uses(plan).items():
            write_json(folder / name, uses)


if __name__ == "__main__":
    run_stage(main)
