"""Detect and describe the regions of every image in use, or take them from an imported store."""

from simmt.pipeline.plan import Plan
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def main(plan: Plan, machine: Machine, name: str) -> None:
    from simmt.pipeline.extraction.feature_sets import make_detected

    make_detected(plan, plan.feature_set(name), machine)


if __name__ == "__main__":
    run_stage(main)
