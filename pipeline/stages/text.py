"""Moses preprocessing of every split in every language."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from simmt.common.atomic import atomic_folder
from simmt.pipeline.common import machine, paths
from simmt.pipeline.common.console import progress
from simmt.pipeline.common.params import Name, StageParams, load
from simmt.pipeline.common.stage import run_stage
from simmt.pipeline.common.textfiles import write_lines
from simmt.pipeline.corpus.moses import tokenize
from simmt.pipeline.corpus.multi30k import Multi30k
from simmt.pipeline.corpus.params import TRAIN, VAL, Corpus, Inputs


class TextParams(StageParams):
    inputs: Inputs
    corpus: Corpus
    langs: list[Name]


def preprocess(dataset: Multi30k, stem: str, lang: str, out: Path) -> None:
    write_lines(out, (" ".join(tokenize(line, lang)) for line in dataset.text(stem, lang)))


def main() -> None:
    params = load(TextParams)
    dataset = Multi30k(params.inputs.multi30k)
    source = params.corpus.source
    with atomic_folder(paths.TEXT) as folder, ProcessPoolExecutor(machine.workers()) as pool:
        jobs = [
            pool.submit(preprocess, dataset, stem, lang, paths.text(lang, split, folder))
            for split, stem in params.corpus.splits.items()
            for lang in (source, *params.langs)
            # Not every language has every test set.
            if split in (TRAIN, VAL) or lang == source or dataset.has_text(stem, lang)
        ]
        for job in progress(jobs, "tokenising", unit="file"):
            job.result()


if __name__ == "__main__":
    run_stage(main)
