"""A table, and its text as Markdown and as CSV. Names and notes are escaped to stay text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

BETTER, WORSE, WINNER, ABSENT = "▲", "▼", "\N{BULLET}", "\N{EN DASH}"
UNCONSTRAINED = "†"  # follows a system's name
UNEQUAL = "‡"  # follows that of a system whose training steps are not those of the unmarked ones
NUMBER = re.compile(r"[+-]?\d+(,\d{3})*(\.\d+)?")
RANGE = re.compile("\N{EN DASH}| to ")
# The columns of CSV that one column of a table may need, by what is added to its heading.
CSV_PARTS: dict[str, Callable[["Cell"], str]] = {
    "": lambda cell: cell.text,
    "deviation": lambda cell: cell.deviation,
    "low": lambda cell: RANGE.split(cell.interval)[0],
    "high": lambda cell: RANGE.split(cell.interval)[-1],
    "against baseline": lambda cell: {BETTER: "better", WORSE: "worse"}.get(cell.mark, ""),
    "published": lambda cell: cell.published,
    "remark": lambda cell: cell.remark,
}


class Scored(NamedTuple):
    """What a number measures, and on what. An export gives its signature and its sentences."""

    lang: str
    split: str
    metric: str


@dataclass
class Cell:
    text: str = ""
    merit: float | None = None  # the highest in a column is bold
    deviation: str = ""
    interval: str = ""
    mark: str = ""
    published: str = ""
    best: bool = False
    remark: str = ""  # a word or two about the score
    scored: Scored | None = None

    @property
    def empty(self) -> bool:
        return not (self.text or self.published or self.remark)

    @property
    def spread(self) -> str:
        return self.deviation and f"± {self.deviation}"

    @property
    def details(self) -> list[str]:
        """What goes under the score, or after it where a cell has one line."""
        interval, published = f"({self.interval})", f"[{self.published}]"
        found = (self.interval and interval, self.published and published, self.remark)
        return list(filter(None, found))


@dataclass
class Row:
    label: str
    cells: list[Cell]
    aside: bool = False  # an oracle, a yardstick or a quotation, which is never bold
    winner: bool = False
    description: str = ""
    is_unconstrained: bool = False

    @property
    def name(self) -> str:
        return f"{WINNER} {self.label}" if self.winner else self.label

    @property
    def heading(self) -> str:
        """With the description, for a format that gives a row one line."""
        return f"{self.name}: {self.description}" if self.description else self.name


@dataclass
class Block:
    """Rows that are compared with each other."""

    label: str  # their policy, if they have one
    rows: list[Row]
    group: str = ""  # what else sets them apart

    def __post_init__(self) -> None:
        self.rows = [row for row in self.rows if not all(cell.empty for cell in row.cells)]
        for cell in (cell for row in self.rows if row.aside for cell in row.cells):
            cell.best = False

    @property
    def heading(self) -> str:
        return ", ".join(filter(None, (self.label, self.group)))

    def embolden(self) -> "Block":
        """Ties, as printed, are all bold; a score without a rival is not."""
        for column in zip(*(row.cells for row in self.rows if not row.aside), strict=True):
            merits = [cell.merit for cell in column if cell.merit is not None]
            for cell in column:
                if len(merits) > 1 and cell.merit is not None:
                    cell.best = cell.merit == max(merits)
        return self


@dataclass(frozen=True)
class Column:
    group: str
    heading: str
    is_unconstrained: bool = False  # where the column is a system


@dataclass
class Table:
    name: str  # of its files, and of its anchor in the page
    title: str
    caption: str
    columns: list[Column]
    blocks: list[Block]
    remedy: str = ""  # how to fill it, or the rest of it. Only the page says so, and no export
    notes: list[str] = field(default_factory=list)
    stub: str = "System"

    def __post_init__(self) -> None:
        self.blocks = [block for block in self.blocks if block.rows]

    def embolden(self) -> "Table":
        for block in self.blocks:
            block.embolden()
        return self

    @property
    def rows(self) -> list[Row]:
        return [row for block in self.blocks for row in block.rows]

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row.cells]

    @property
    def scored(self) -> list[Scored]:
        return [*dict.fromkeys(cell.scored for cell in self.cells if cell.scored and cell.text)]

    @property
    def footnotes(self) -> list[str]:
        is_marked = any(row.is_unconstrained for row in self.rows)
        is_marked |= any(column.is_unconstrained for column in self.columns)
        legend = f"{UNCONSTRAINED} marks an unconstrained system, which learnt from further data."
        return [legend] * is_marked + self.notes

    @property
    def has_unequal_steps(self) -> bool:
        names = [row.label for row in self.rows] + [block.group for block in self.blocks]
        return any(UNEQUAL in name for name in names + [each.heading for each in self.columns])

    @property
    def quotes_paper(self) -> bool:
        return any(cell.published for cell in self.cells)

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each heading over several columns, with their number; none if no column has one."""
        groups: list[tuple[str, int]] = []
        for column in self.columns:
            same = bool(groups) and groups[-1][0] == column.group
            groups.append((column.group, groups.pop()[1] + 1 if same else 1))
        return groups if any(name for name, _ in groups) else []


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", " ".join(text.split()))


def _markdown_cell(cell: Cell) -> str:
    if cell.empty:
        return ABSENT
    score = f"**{escape_markdown(cell.text)}**" if cell.best else escape_markdown(cell.text)
    details = map(escape_markdown, [cell.spread, *cell.details])
    return " ".join(filter(None, (score + cell.mark, *details)))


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
        f"**{escape_markdown(table.title)}.** {escape_markdown(table.caption)}".strip(),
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


def csv_text(table: Table, notes: Mapping[str, str] = {}) -> str:
    """One number a field. CSV has no place for notes, so each fills a column under its name."""
    rows = table.rows
    marked = [UNEQUAL in block.group + row.label for block in table.blocks for row in block.rows]
    # Each column is its heading, its fields, and whether it stays when they are all empty.
    columns = [
        ("Policy", [block.label for block in table.blocks for _ in block.rows], False),
        ("Group", [block.group for block in table.blocks for _ in block.rows], False),
        (table.stub, [row.label for row in rows], True),
        ("Description", [row.description for row in rows], False),
        ("Unconstrained", ["yes" if row.is_unconstrained else "" for row in rows], False),
        ("Unequal steps", ["yes" * is_marked for is_marked in marked], False),
        ("Winner", ["yes" if row.winner else "" for row in rows], False),
    ]
    for index, column in enumerate(table.columns):
        for suffix, part in CSV_PARTS.items():
            fields = [part(row.cells[index]) for row in rows]
            columns.append((f"{column.group} {column.heading} {suffix}", fields, not suffix))
    columns += [(name, [note] * len(rows), False) for name, note in notes.items()]
    kept = [[heading, *fields] for heading, fields, stays in columns if stays or any(fields)]
    text = io.StringIO()
    lines = (map(escape_csv, line) for line in zip(*kept, strict=True))
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue().replace(UNEQUAL, "")  # programs look rows up by their names
