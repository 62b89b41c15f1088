"""A corpus in files of JSON lines, TSV or CSV, with the columns that `corpus.table` names."""

import csv
import glob
import io
import json
import re
from pathlib import Path

import pandas as pd

from simmt.common.errors import InputError, name_some
from simmt.common.textfiles import (
    MAX_LINES,
    decode_lines,
    read_parallel_lines,
    read_text,
)
from simmt.pipeline.corpus.image_files import image_ids_in
from simmt.pipeline.corpus.multi30k import NO_IMAGE, Multi30k, plain_or_gzip
from simmt.pipeline.plan.data import IMAGE_COLUMN, TASK_2, Table

QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')


class TableFile:
    def __init__(self, path: Path, table: Table) -> None:
        self.path, self._table = path, table
        text = io.StringIO(read_text(path), newline=None).read()
        if text.count("\n") > MAX_LINES:
            raise InputError(f"{path} has over {MAX_LINES:,} lines, the limit. Use a part of it.")
        if not text.strip():
            raise InputError(f"{path} is empty. Give one sentence a row.")
        # Each row is indexed by its line in the file.
        self._rows = self._records(text) if table.format == "jsonl" else self._separated(text)
        if not len(self._rows):
            raise InputError(f"{path} has no rows under its header. Give one sentence a row.")

    def __len__(self) -> int:
        return len(self._rows)

    def has(self, column: str | None) -> bool:
        return column in self._rows.columns

    def name(self, column: str) -> str:
        """For messages that count sentences, and so not the header or empty lines."""
        return f"the column {column} of {self.path}"

    def column(self, column: str) -> list[str]:
        """A line for each row."""
        names = list(self._rows.columns)
        if names.count(column) != 1:
            raise InputError(
                f"{self.path} needs one column called {column}, and its columns are "
                f"{name_some([repr(name[:40]) for name in names])}. In corpus.table, mend "
                "columns, separator or quoted, or give header if the first line does not name them."
            )
        for line, cell in self._rows[column].items():
            if not isinstance(cell, str):
                raise InputError(f"{self.path}, line {line} has no text for {column}. Give one.")
            if self._table.has_quoted_cells is None and QUOTED_CELL.fullmatch(cell.strip()):
                raise InputError(
                    f"{self.path}, line {line}: {column} is in quotation marks. Set "
                    "corpus.table.quoted to true if a program added them, or to false if they "
                    "belong to the text."
                )
        text = "".join(re.sub("[\r\n]+", " ", cell).strip() + "\n" for cell in self._rows[column])
        if not text.strip():
            raise InputError(f"{self.path} has nothing in the column {column}. Fill or remove it.")
        # JSON's escapes can spell anything, so they get the checks of a file of lines.
        return decode_lines(text.encode(errors="surrogatepass"), self.name(column))

    def _records(self, text: str) -> pd.DataFrame:
        records = {}
        for number, line in enumerate(text.split("\n"), start=1):
            if not line.strip():
                continue
            try:
                records[number] = json.loads(line, parse_int=str, parse_float=str)
            except (ValueError, RecursionError):
                records[number] = None
            if not isinstance(records[number], dict):
                raise InputError(
                    f"{self.path}, line {number} is not a JSON object. Give one whole object a "
                    "line, or mend corpus.table.format."
                )
        return pd.json_normalize(list(records.values()), max_level=8).set_axis(list(records))

    def _separated(self, text: str) -> pd.DataFrame:
        table, body = self._table, text.lstrip("\n")
        try:
            rows = pd.read_csv(
                io.StringIO(body),
                sep=table.cell_separator,
                header=None,
                dtype=object,
                keep_default_na=False,  # "null" and "NA" are words
                skip_blank_lines=False,
                skipinitialspace=True,
                quoting=csv.QUOTE_MINIMAL if table.has_quoted_cells else csv.QUOTE_NONE,
                engine="python",  # the other passes over broken quoting and short rows
            )
        except (ValueError, csv.Error) as error:
            raise InputError(
                f"{self.path} is not a table with {table.cell_separator!r} between its cells "
                f"({error}). Mend that line, remove any title above the header, or set "
                "corpus.table.separator or corpus.table.quoted."
            ) from None
        cells = rows.fillna("")
        heights = 1 + cells.map(lambda cell: cell.count("\n")).sum(axis=1)
        lines = heights.cumsum() - heights + 1 + len(text) - len(body)
        rows = rows.set_axis(lines)[cells.map(str.strip).ne("").any(axis=1).to_numpy()]
        if rows.empty:
            return rows
        first = [str(cell).strip() for cell in rows.iloc[0]]
        if len(names := table.header or first) != len(first):
            raise InputError(
                f"{self.path} has {len(first)} columns, but corpus.table.header names "
                f"{len(names)}. Mend header or separator."
            )
        rows = rows.set_axis(names, axis=1)
        # Joined files repeat their header.
        return rows[[[str(cell).strip() for cell in row] != names for row in rows.to_numpy()]]


class Tables(Multi30k):
    """What no table holds, be it a split, a language or the images, may lie in files of lines."""

    def __init__(self, folder: Path, table: Table, workspace: Path) -> None:
        super().__init__(folder, needs_lines=False, workspace=workspace)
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
        return plain_or_gzip(self._place(self._texts, stem, self._table.ending))

    def _file(self, stem: str) -> TableFile:
        if stem not in self._files:
            self._files[stem] = TableFile(self._path(stem), self._table)
        return self._files[stem]
