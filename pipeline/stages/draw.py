"""Draw the demo's scenes and caption them."""

from simmt.common.atomic import atomic_folder
from simmt.pipeline.corpus.scenes import write_dataset
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def main(plan: Plan, machine: Machine) -> None:
    with atomic_folder(paths.DEMO) as folder:
        write_dataset(folder, plan.params.demo.scenes)


if __name__ == "__main__":
    run_stage(main)
