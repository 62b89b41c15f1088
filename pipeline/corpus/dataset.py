"""The corpus that `params.yaml` describes: files of lines, or tables with named columns."""

import glob
from pathlib import Path
from typing import TYPE_CHECKING

from simmt.common.errors import InputError
from simmt.common.textfiles import read_parallel_lines, write_lines
from simmt.model.text.reader import Word, words_of
from simmt.model.text.recaser import Recaser
from simmt.pipeline.corpus.image_files import image_ids_in
from simmt.pipeline.corpus.multi30k import NO_IMAGE, Multi30k, plain_or_gzip
from simmt.pipeline.corpus.tokens import check_lang, looks_tokenised, tokenize_lines
from simmt.pipeline.plan import TRAIN, VAL, Plan, Split, paths
from simmt.pipeline.plan.data import IMAGE_COLUMN, TASK_2, Table, is_train, is_val

if TYPE_CHECKING:
    from simmt.pipeline.corpus.table_file import TableFile


class Tables(Multi30k):
    """What no table holds, be it a split, a language or the images, may lie in files of lines."""

    def __init__(self, folder: Path, table: Table) -> None:
        super().__init__(folder, needs_lines=False)
        self._table = table
        self._files: dict[str, TableFile] = {}

    def has_list(self, stem: str) -> bool:
        is_list = super().has_list(stem) and self.list_file(stem) != self._path(stem)
        return is_list or bool(self._column(stem, IMAGE_COLUMN))

    def has_text(self, stem: str, lang: str) -> bool:
        return bool(self._column(stem, lang)) or super().has_text(stem, lang)

    def list_name(self, stem: str) -> str:
        column = self._table.columns.get(IMAGE_COLUMN)
        if column and self._path(stem).exists():
            return f"column {column} in {self._path(stem)}"
        return (
            "key corpus.table.columns.image"
            if self._path(stem).exists()
            else super().list_name(stem)
        )

    def text_name(self, stem: str, lang: str) -> str:
        column = self._column(stem, lang)
        return self._file(stem).name(column) if column else super().text_name(stem, lang)

    def image_ids(self, stem: str) -> list[str]:
        if column := self._column(stem, IMAGE_COLUMN):
            return image_ids_in(self._file(stem).column(column), self._file(stem).name(column))
        if not self._path(stem).exists():
            return super().image_ids(stem)
        if not self.has_list(stem):
            return [NO_IMAGE] * len(self._file(stem))
        listing = self.list_file(stem)
        return image_ids_in(read_parallel_lines(listing, *self._size(stem)), str(listing))

    def text(self, stem: str, lang: str) -> list[str]:
        is_in_lines = not self._column(stem, lang) and super().has_text(stem, lang)
        if is_in_lines or not self._path(stem).exists():
            return super().text(stem, lang)
        if lang not in self._table.columns:
            raise InputError(f"corpus.table.columns names no column for {lang}. Add one.")
        return self._file(stem).column(self._table.columns[lang])

    def _size(self, stem: str) -> tuple[int, Path]:
        if (path := self._path(stem)).exists():
            return len(self._file(stem)), path
        is_elsewhere = self.is_commute(stem) or stem.startswith(TASK_2)
        if not (is_elsewhere or any(path.parent.glob(f"{glob.escape(Path(stem).name)}.*"))):
            raise InputError(
                f"There is no {path}. Add it, or mend corpus.splits, which names files without "
                "their ending, or corpus.table.suffix, which is that ending."
            )
        return super()._size(stem)

    def _column(self, stem: str, key: str) -> str | None:
        """The column of a language or of the images, if the split's table has it."""
        column = self._table.columns.get(key)
        return column if self._path(stem).exists() and self._file(stem).has(column) else None

    def _path(self, stem: str) -> Path:
        return plain_or_gzip(self._texts / f"{stem}{self._table.ending}")

    def _file(self, stem: str) -> "TableFile":
        from simmt.pipeline.corpus.table_file import TableFile  # pandas is slow to import

        if stem not in self._files:
            self._files[stem] = TableFile(self._path(stem), self._table)
        return self._files[stem]


def open_corpus(plan: Plan) -> Multi30k:
    folder, table = plan.root / plan.params.inputs.multi30k, plan.params.corpus.table
    return Tables(folder, table) if table else Multi30k(folder)


def languages_of(plan: Plan, dataset: Multi30k, split: Split) -> list[str]:
    """Not every language has every test set, or descriptions."""
    source, langs = plan.params.corpus.source, plan.params.langs
    if split.source_lang is None:
        is_needed = is_train(split.name) or is_val(split.name)
        is_needed &= any(system.describes == "target" for system in plan.systems)
        return [lang for lang in langs if is_needed or dataset.has_text(split.stem, lang)]
    return [
        lang
        for lang in dict.fromkeys((source, *langs))
        if split.name in (TRAIN, VAL) or lang == source or dataset.has_text(split.stem, lang)
    ]


def raw_text(dataset: Multi30k, split: Split, lang: str) -> list[str]:
    check_lang(lang)
    return dataset.text(split.stem, lang)


def raw_references(dataset: Multi30k, split: Split, lang: str) -> list[list[str]]:
    """The lines of each of the split's files in that language. A source has just one."""
    further = split.stems[1:] if lang != split.source_lang else []
    first = raw_text(dataset, split, lang)
    return [first, *(dataset.lines_beside(stem, lang, split.stem) for stem in further)]


def write_tokenised(plan: Plan, split: Split, lang: str, out: Path) -> None:
    """Any further references go beside `out`."""
    dataset, tokenised = open_corpus(plan), plan.params.corpus.tokenised
    files = [out, *(out.with_name(file.name) for file in split.references(lang)[1:])]
    for lines, stem, file in zip(
        raw_references(dataset, split, lang), split.stems, files, strict=False
    ):
        name = dataset.text_name(stem, lang)
        write_lines(file, tokenize_lines(lines, lang, name, tokenised=tokenised))
    if incorrect := dataset.incorrect_text(split.stem, lang):
        name = str(dataset.incorrect_file(split.stem, lang))
        write_lines(paths.incorrect_text(out), tokenize_lines(incorrect, lang, name))


# What lower-cased tokens lose: the raw sentences, and a recaser that is learnt from them.

MOST_SENTENCES = 100_000  # more would only slow the stage


def write_cased(plan: Plan, split: Split, lang: str, folder: Path) -> None:
    """Nothing, for a corpus that came as tokens."""
    lines = raw_text(dataset := open_corpus(plan), split, lang)
    if plan.params.corpus.tokenised or looks_tokenised(lines):
        return
    if split.name != TRAIN:
        write_lines(paths.raw_text(lang, split.name, folder), lines)
    elif lang in plan.params.langs:
        source = plan.params.corpus.source
        sources = _sample(raw_text(dataset, split, source), source)
        Recaser.learn(sources, _sample(lines, lang)).save(paths.recaser(lang, folder))


def _sample(lines: list[str], lang: str) -> list[list[Word]]:
    return [words_of(line, lang) for line in lines[:: len(lines) // MOST_SENTENCES + 1]]
