"""Make further training text for one language."""

from simmt.common.atomic import atomic_folder
from simmt.common.errors import InputError
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def main(plan: Plan, machine: Machine, name: str, lang: str) -> None:
    from simmt.pipeline.systems.teaching import make_added

    if name not in plan.params.added_text:
        raise InputError(f"params.yaml has no added_text.{name}. Add it, or mend dvc.yaml.")
    if (added := make_added(plan, name, lang, machine)) and not machine.cache.shard:
        with atomic_folder(paths.added_text(lang, name)) as folder:
            added.save(folder)


if __name__ == "__main__":
    run_stage(main)
