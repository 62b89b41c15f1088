"""Moses preprocessing of every split in every language."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from simmt.common.atomic import atomic_folder
from simmt.common.console import notice, progress
from simmt.common.textfiles import write_lines
from simmt.pipeline.corpus.moses import check_lang, tokenize_lines
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.data import TRAIN, VAL
from simmt.pipeline.runtime.machine import Machine
from simmt.pipeline.stages.guard import run_stage


def preprocess(dataset: Multi30k, stem: str, lang: str, out: Path) -> None:
    name = str(dataset.text_file(stem, lang))
    write_lines(out, tokenize_lines(dataset.text(stem, lang), lang, name))


def main(plan: Plan, machine: Machine) -> None:
    params = plan.params
    dataset = Multi30k(params.inputs.multi30k)
    source = params.corpus.source
    files = [
        (split, stem, lang)
        for split, stem in (params.corpus.splits | params.corpus.extra).items()
        for lang in dict.fromkeys((source, *params.langs))
        # Not every language has every test set.
        if split in (TRAIN, VAL) or lang == source or dataset.has_text(stem, lang)
    ]
    for _, stem, lang in files:  # reading is quick, so a bad file is named before the long work
        check_lang(lang)
        dataset.text(stem, lang)
    for split, stem in params.corpus.splits.items():
        if not dataset.has_list(stem):
            notice(f"{split}: there is no image list {dataset.list_file(stem)}, so no images.")

    workers = min(machine.workers, len(files))
    with atomic_folder(paths.TEXT) as folder, ProcessPoolExecutor(workers) as pool:
        jobs = [
            pool.submit(preprocess, dataset, stem, lang, paths.text(lang, split, folder))
            for split, stem, lang in files
        ]
        for job in progress(jobs, "tokenising", unit="file"):
            job.result()


if __name__ == "__main__":
    run_stage(main)
