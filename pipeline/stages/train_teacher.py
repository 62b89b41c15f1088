"""Train a model that makes added text, or take one that was made elsewhere."""

from simmt.pipeline.plan import Plan
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage
from simmt.pipeline.training.job import make_model


def main(plan: Plan, machine: Machine, *arguments: str) -> None:
    make_model(plan, plan.model_of_stage("train_teacher", arguments), machine)


if __name__ == "__main__":
    run_stage(main)
