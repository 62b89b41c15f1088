"""A table as Markdown and as CSV. Every name and note is escaped, so it stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence

from simmt.pipeline.report.table import ABSENT, BETTER, WORSE, Cell, Table

NUMBER = re.compile(r"[+-]?\d+(,\d{3})*(\.\d+)?")
RANGE = re.compile("\N{EN DASH}| to ")
# The columns of CSV that one column of a table may need, by what is added to its heading.
CSV_PARTS: dict[str, Callable[[Cell], str]] = {
    "": lambda cell: cell.text,
    "deviation": lambda cell: cell.deviation,
    "low": lambda cell: RANGE.split(cell.interval)[0],
    "high": lambda cell: RANGE.split(cell.interval)[-1],
    "against baseline": lambda cell: {BETTER: "better", WORSE: "worse"}.get(cell.mark, ""),
    "published": lambda cell: cell.published,
    "remark": lambda cell: cell.remark,
}


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", " ".join(text.split()))


def _markdown_cell(cell: Cell) -> str:
    if cell.empty:
        return ABSENT
    score = f"**{escape_markdown(cell.text)}**" if cell.best else escape_markdown(cell.text)
    further = map(escape_markdown, [cell.spread, *cell.details])
    return " ".join(filter(None, (score + cell.mark, *further)))


def markdown(table: Table, notes: Sequence[str]) -> str:
    def line(parts: Iterable[str]) -> str:
        return f"| {' | '.join(parts)} |"

    kind = "Policy" if any(block.label for block in table.blocks) else "Group"
    stubs = [kind] * any(block.heading for block in table.blocks) + [table.stub]
    headings = [f"{column.group} {column.heading}" for column in table.columns]
    lines = [
        line(map(escape_markdown, stubs + headings)),
        line([":--"] * len(stubs) + ["--:"] * len(headings)),
    ]
    for block in table.blocks:
        for row in block.rows:
            labels = map(escape_markdown, [block.heading, row.heading][-len(stubs) :])
            lines.append(line([*labels, *map(_markdown_cell, row.cells)]))
    paragraphs = [
        f"**{escape_markdown(table.title)}.** {escape_markdown(table.caption)}",
        "\n".join(lines) if table.blocks else "",
        "\n".join(f"- {escape_markdown(note)}" for note in notes),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def escape_csv(text: str) -> str:
    """A number stays a number, and a spreadsheet takes nothing else for a formula."""
    text = " ".join(text.split())
    if NUMBER.fullmatch(text):
        return text.replace(",", "").removeprefix("+")
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def csv_text(table: Table, synthetic: bool = False) -> str:
    """One number a field. CSV has no place for notes, so a column tells of synthetic data."""
    rows = table.rows
    # Each column is its heading, its fields, and whether it stays when they are all empty.
    columns = [
        ("Policy", [block.label for block in table.blocks for _ in block.rows], False),
        ("Group", [block.group for block in table.blocks for _ in block.rows], False),
        (table.stub, [row.label for row in rows], True),
        ("Description", [row.description for row in rows], False),
        ("Unconstrained", ["yes" if row.is_unconstrained else "" for row in rows], False),
        ("Winner", ["yes" if row.winner else "" for row in rows], False),
    ]
    for index, column in enumerate(table.columns):
        for suffix, part in CSV_PARTS.items():
            fields = [part(row.cells[index]) for row in rows]
            columns.append((f"{column.group} {column.heading} {suffix}", fields, not suffix))
    columns.append(("Data", ["synthetic" if synthetic else "" for _ in rows], False))
    kept = [[heading, *fields] for heading, fields, stays in columns if stays or any(fields)]
    text = io.StringIO()
    lines = (map(escape_csv, line) for line in zip(*kept, strict=True))
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()
