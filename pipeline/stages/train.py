"""Make one system's folder for one language: a model, a teacher, or a phrase-based system.

The arguments are its folder under results/, its name and the language, and then any seed and
feature set.
"""

from collections.abc import Iterator
from pathlib import Path

from simmt.common.atomic import atomic_folder
from simmt.pipeline.plan import Plan, Run, paths
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def main(plan: Plan, machine: Machine, *arguments: str) -> None:
    run = plan.run_of_stage(*arguments)
    if not run.is_left_out:
        run.system.make(plan, run, machine)
    else:  # DVC wants an output all the same, and an empty folder is the least that it takes
        with atomic_folder(run.folder):
            pass


def also_reads(plan: Plan, *arguments: str) -> list[Path] | None:
    if (run := plan.run_of_stage(*arguments)).is_left_out:
        # DVC may have pulled only the marks of some deps. Unless the guard completes those, the
        # next stage takes them for changed.
        return None if all(map(Path.exists, _beside_marks(plan, run))) else []
    return [paths.ALIGNMENTS] if run.features else []


def _beside_marks(plan: Plan, run: Run) -> Iterator[Path]:
    params = plan.params
    if run.system.home == paths.MODELS:
        yield from (paths.PRETRAINED / run.lang / name for name in plan.block("pretrained"))
        yield from (paths.MASKS / name for name in params.probes.masks)
    if run.system.home != paths.TEACHERS:
        yield from (paths.added_text(run.lang, name) for name in params.added_text)
    if run.features and params.align:
        yield run.features.store("gold")


if __name__ == "__main__":
    run_stage(main, also_reads)
