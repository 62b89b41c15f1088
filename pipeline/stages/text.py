"""Moses preprocessing of every split in every language, and of any extra text."""

from simmt.common.atomic import atomic_folder
from simmt.common.console import notice, progress
from simmt.common.errors import InputError
from simmt.pipeline.corpus.dataset import (
    check_in_step,
    languages_of,
    open_corpus,
    raw_references,
    write_cased,
    write_tokenised,
)
from simmt.pipeline.corpus.origins import lacking_texts, withhold_from_extra
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.machine import Machine, worker_pool
from simmt.pipeline.stages.guard import run_stage


def main(plan: Plan, machine: Machine) -> None:
    dataset = open_corpus(plan)
    files = [
        (split, lang)
        for split in (plan.all_splits | plan.extra_text).values()
        for lang in languages_of(plan, dataset, split)
    ]
    # Reading is quick, so a bad file is named before the long work. The guard, which cannot see
    # into the workers, also learns from this which files are read.
    for split, lang in files:
        raw_references(dataset, split, lang)
    for split in (plan.splits | plan.extra_text).values():
        check_in_step(plan, dataset, split)
    if lacking := [*lacking_texts(plan, dataset)]:
        raise InputError("\n".join(lacking))
    for name, split in plan.splits.items():
        if not dataset.has_list(split.stem):
            notice(f"{name}: there is no {dataset.list_name(split.stem)}, so no images.")

    workers = min(machine.workers, len(files))
    with atomic_folder(paths.TEXT) as folder, worker_pool(workers) as pool:
        jobs = [
            pool.submit(write_tokenised, plan, split, lang, paths.text(lang, split.name, folder))
            for split, lang in files
        ]
        jobs += [
            pool.submit(write_cased, plan, split, lang, folder)
            for split, lang in files
            if split.name in plan.splits
        ]
        for job in progress(jobs, "tokenising", unit="file"):
            job.result()
        if plan.extra_text:
            withhold_from_extra(plan, folder)


if __name__ == "__main__":
    run_stage(main)
