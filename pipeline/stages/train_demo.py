"""Train the demo's detector on the drawn scenes."""

from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def main(plan: Plan, machine: Machine) -> None:
    from simmt.features.butd.checkpoint import write_checkpoint
    from simmt.pipeline.extraction.demo_detector import train_detector

    write_checkpoint(paths.DEMO_DETECTOR, train_detector(paths.DEMO, plan.params.demo.detector))


if __name__ == "__main__":
    run_stage(main)
