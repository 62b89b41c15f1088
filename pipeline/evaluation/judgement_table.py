"""Finding the table in a file of judgements, however a spreadsheet has saved it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from simmt.common.errors import InputError, name_some
from simmt.common.textfiles import read_text

REQUIRED = ("assessor", "system", "segment", "score")
VERSION_COLUMN = "simmt_format"
LEFT_OUT_COLUMN = "assessor_left_out"
OPTIONAL = ("kind", "source_lang", "target_lang", "item", VERSION_COLUMN, LEFT_OUT_COLUMN)
# The columns of Appraise's export, in its order, and our names for them.
APPRAISE = {
    "username": "assessor",
    "system": "system",
    "itemid": "segment",
    "itemtype": "kind",
    "srclang": "source_lang",
    "trglang": "target_lang",
    "score": "score",
    "docid": "doc_id",
    "isdocscore": "is_doc_score",
    "errorspans": "error_spans",
    "timestart": "start",
    "timeend": "end",
}
FEWEST_APPRAISE_CELLS = 9
APPRAISE_KINDS = ("TGT", "CHK", "REF", "BAD")
SEPARATORS = ",;\t|"
MOST_TITLE_LINES = 20


class TableRow(NamedTuple):
    place: str  # the file and the line, for messages
    cells: dict[str, str]


class _Layout(NamedTuple):
    separator: str
    names: list[str]
    first_line: int  # of the header, or of the first row if there is none


def read_rows(path: Path, text: str | None = None) -> Iterator[TableRow]:
    """Titles, empty rows and the repeated headers of joined files are passed over.

    `text` is the file's, if that has been read already.
    """
    lines = _lines(read_text(path) if text is None else text)
    separator, names, first = _layout(lines, path)
    body = lines[first - 1 :]
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    line = first
    try:
        for row in reader:
            place, cells = f"{path}, line {line}", [" ".join(cell.split()) for cell in row]
            line = first + reader.line_num
            if not any(cells) or _trimmed(_names(cells)) == _trimmed(names):
                continue
            if len(_trimmed(cells)) > len(names):
                raise InputError(
                    f"{place} has {len(_trimmed(cells))} cells, but the table has {len(names)} "
                    f"columns. Put quotation marks around any cell that holds {separator!r}."
                )
            yield TableRow(place, dict(zip(names, cells + [""] * len(names), strict=False)))
    except csv.Error as error:
        raise InputError(f"{path}, line {line} is not CSV ({error}). Mend its quotes.") from None


def with_rows(path: Path, text: str, rows: Iterable[Mapping[str, str]]) -> str:
    """The file's text with more rows, which have its separator and its columns."""
    lines = _lines(text)
    separator, names, _ = _layout(lines, path)
    writer = csv.writer(added := io.StringIO(), delimiter=separator, lineterminator="\n")
    writer.writerows([row.get(name, "") for name in names] for row in rows)
    return "".join(lines).removesuffix("\n") + "\n" + added.getvalue()


def with_column(path: Path, text: str, column: str, by_assessor: Mapping[str, str]) -> str:
    """The file's text with this cell set in the rows of these assessors, and all else kept."""
    lines = _lines(text)
    separator, names, first = _layout(lines, path)
    place = [*names, column].index(column)
    writer = csv.writer(body := io.StringIO(), delimiter=separator, lineterminator="\n")
    for row in csv.reader(lines[first - 1 :], delimiter=separator, skipinitialspace=True):
        row += [""] * (max(len(names), place + 1) - len(row))
        if _trimmed(_names(row)) == names:
            row[place] = row[place] or column
        else:
            row[place] = by_assessor.get(row[names.index("assessor")].strip(), row[place])
        writer.writerow(row)
    return "".join(lines[: first - 1]) + body.getvalue()


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline=None).readlines()


def _layout(lines: list[str], path: Path) -> _Layout:
    starts = [
        (number, separator, _cells(line, separator))
        for number, line in enumerate(lines[:MOST_TITLE_LINES], start=1)
        for separator in SEPARATORS
    ]
    for number, separator, cells in starts:
        names = _names(cells)
        if set(REQUIRED) <= set(names):
            if twice := [name for name in (*REQUIRED, *OPTIONAL) if names.count(name) > 1]:
                raise InputError(
                    f"{path}, line {number} has two columns for the {twice[0]}. Remove one."
                )
            return _Layout(separator, _trimmed(names), number)
    for number, separator, cells in starts:
        if len(cells) > 3 and cells[3].upper() in APPRAISE_KINDS:
            if not (found := _appraise_names(cells)):
                raise InputError(
                    f"{path}, line {number} looks like Appraise's export, but has {len(cells)} "
                    "cells, which fit none of its versions. Add a header that names the columns "
                    f"{', '.join(REQUIRED)} and kind, and any docId and isDocScore."
                )
            # A row above it whose kind is misspelt must not pass for a title.
            rows = (n for n, s, row in starts if s == separator and len(_trimmed(row)) > 3)
            return _Layout(separator, found, next(rows))

    remedy = f"Start it with a header that names the columns {', '.join(REQUIRED)}."
    if not (filled := [start for start in starts if any(start[2])]):
        raise InputError(f"{path} has no table at its start. {remedy}")
    number, _, cells = max(filled, key=lambda s: (len({*_names(s[2])} & {*REQUIRED}), len(s[2])))
    lacking = [name for name in REQUIRED if name not in _names(cells)]
    raise InputError(
        f"{path}, line {number} has no column called {' or '.join(lacking)}, only "
        f"{name_some([repr(cell[:40]) for cell in cells])}. {remedy}"
    )


def _appraise_names(cells: list[str]) -> list[str] | None:
    """Its versions add documents, then error spans, and on request two cells about the batch."""
    names, count = list(APPRAISE.values()), max(len(_trimmed(cells)), FEWEST_APPRAISE_CELLS)
    if len(cells) < FEWEST_APPRAISE_CELLS:
        return None
    if not re.fullmatch(r"[^\W\d]+|[01]", cells[8]):  # it is a time, and not True or False
        names = [name for name in names if name not in ("doc_id", "is_doc_score")]
    if (len(names) - count) % 2:
        names.remove("error_spans")
    return {0: names, 2: [*names, "batch", "batch_item"]}.get(count - len(names))


def _cells(line: str, separator: str) -> list[str]:
    rows = csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(rows)]


def _names(cells: list[str]) -> list[str]:
    names = [re.sub(r"[\s-]+", "_", cell.casefold()) for cell in cells]
    # Where a table has one of our names, Appraise's name for it is some other column.
    ours = [APPRAISE.get(name.replace("_", ""), name) for name in names]
    return [name if our in names else our for name, our in zip(names, ours, strict=True)]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((place for place, cell in enumerate(cells, start=1) if cell), default=0)]
