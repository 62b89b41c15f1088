"""Translate and score every split with every decoder of one language."""

from simmt.common.atomic import atomic_folder
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def main(plan: Plan, machine: Machine, lang: str) -> None:
    from simmt.pipeline.evaluation.language import LanguageEvaluation, decode_ahead

    if shard := machine.cache.shard:
        decode_ahead(plan, lang, shard.take(plan.scored_runs(lang, costly_only=True)), machine)
        return
    with atomic_folder(paths.evaluation(lang)) as folder:
        if plan.translates:
            LanguageEvaluation(plan, lang, folder).run(machine)


if __name__ == "__main__":
    run_stage(main)
