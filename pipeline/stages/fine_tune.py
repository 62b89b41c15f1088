"""Train one model, the parent, further by a recipe."""

from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage
from simmt.pipeline.training.job import make_model


def main(plan: Plan, machine: Machine, *arguments: str) -> None:
    make_model(plan, plan.model_of_stage("fine_tune", arguments), machine)


if __name__ == "__main__":
    run_stage(main, also_reads=[paths.ALIGNMENTS])
