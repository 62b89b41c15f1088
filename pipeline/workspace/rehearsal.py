"""The pipeline's first stages, done in a scratch folder to learn what the stages would refuse."""

from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from simmt.common.console import progress
from simmt.common.errors import InputError
from simmt.features.images import load_image
from simmt.pipeline.corpus.aligner import align_splits
from simmt.pipeline.corpus.alignment import read_alignments
from simmt.pipeline.corpus.dataset import write_tokenised
from simmt.pipeline.corpus.masks import masks_of
from simmt.pipeline.corpus.origins import withhold_from_extra
from simmt.pipeline.corpus.selection import Selection, select
from simmt.pipeline.corpus.vocabularies import learn_vocabularies
from simmt.pipeline.plan import Plan, Split, paths
from simmt.pipeline.runtime.machine import worker_pool
from simmt.pipeline.systems.decoder import split_inputs
from simmt.pipeline.systems.files import Files
from simmt.pipeline.systems.network.contrastive import partners
from simmt.pipeline.systems.reranker import list_file, lists_from_file
from simmt.pipeline.training.training_data import check_lengths


class Rehearsal:
    """`plan` is the workspace's, and `scratch` has the same params under an empty folder."""

    def __init__(self, plan: Plan, folder: Path, workers: int, report: Callable[[str], None]):
        self.plan, self.scratch = plan, Plan(plan.values, folder, plan.kinds)
        self._workers, self._report = workers, report

    def tokenise(self, files: list[tuple[Split, str]]) -> bool:
        """Returns whether all went well."""
        with worker_pool(max(1, min(self._workers, len(files)))) as pool:
            jobs = [
                pool.submit(write_tokenised, self.plan, split, lang, self._text(split, lang))
                for split, lang in files
            ]
            for job in jobs:
                with self._reporting():
                    job.result()
        return not any(job.exception() for job in jobs)

    def withhold(self) -> None:
        with self._reporting():
            withhold_from_extra(self.plan, self.scratch.root / paths.TEXT)

    def select(self, listed: Mapping[str, list[str]], present: Collection[str]) -> None:
        for name, images in listed.items():
            selection = select(images, present, self.plan.params.images, name)
            selection.save(self.scratch.all_splits[name].selection)

    def read_pictures(self, files: Mapping[str, Path]) -> None:
        def read(path: Path) -> None:
            with self._reporting():
                load_image(path)

        selections = [s for s in self.scratch.all_splits.values() if s.selection.exists()]
        used = {image for split in selections for image in Selection.load(split).images}
        pool = ThreadPoolExecutor(self._workers)
        try:
            jobs = [pool.submit(read, path) for image, path in files.items() if image in used]
            for job in progress(jobs, "reading pictures", unit="image"):
                job.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def check_pairs(self) -> None:
        for name in self.plan.params.probes.contrastive:
            split = self.scratch.splits[name]
            if split.selection.exists() and split.text(self.plan.params.corpus.source).exists():
                with self._reporting():
                    partners(split)

    def check_lengths(self) -> None:
        """Whole words were counted when they were tokenised."""
        if self.plan.params.vocabulary.subwords:
            learnt = learn_vocabularies(self.scratch)
            vocabularies = {lang: each for langs, each in learnt for lang in langs}
            for lang in self.plan.params.langs:
                with self._reporting():
                    check_lengths(self.scratch, lang, vocabularies)

    def align(self) -> None:
        folder = self.scratch.root / paths.ALIGNMENTS
        with self._reporting():
            align_splits(self.plan, self.scratch.splits, folder, self._workers)
            for name, split in self.scratch.splits.items() if self.plan.params.probes.masks else ():
                alignments = read_alignments(split.alignments)
                for mask in self.plan.params.probes.masks:
                    with self._reporting():
                        masks_of(alignments, mask, name)

    def read_translations(self) -> None:
        link = self.scratch.root / paths.OUTSIDE_TRANSLATIONS
        link.symlink_to((self.plan.root / paths.OUTSIDE_TRANSLATIONS).absolute())
        (self.scratch.root / paths.RESOURCES).symlink_to(
            (self.plan.root / paths.RESOURCES).absolute()
        )
        folders = {
            each.files for each in self.plan.block("evaluate.rerankers").values() if each.files
        }
        for lang in self.plan.params.langs:
            for name, split in product(sorted(folders), scored := self.scratch.scored_splits(lang)):
                if list_file(name, split, lang).exists():
                    with self._reporting():
                        lists_from_file(name, split, lang)
            splits = [*scored, *self.scratch.scored_descriptions(lang)]
            for system in self.plan.systems:
                if isinstance(system, Files):
                    with self._reporting():
                        self._read_files(system, lang, splits)

    def _read_files(self, system: Files, lang: str, splits: list[Split]) -> None:
        for run, split in product(system.runs(self.scratch, lang), splits):
            decoder = system.decoder(self.scratch, run)
            (given,) = split_inputs(split, None, aligned=False)
            for policy in decoder.policies(split):
                with self._reporting():
                    decoder.translate(given, policy)

    def _text(self, split: Split, lang: str) -> Path:
        return self.scratch.root / paths.text(lang, split.name)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._report(str(error).replace(f"{self.scratch.root}/", ""))
