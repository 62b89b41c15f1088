"""A table, apart from how it is written down."""

from collections.abc import Iterable
from dataclasses import dataclass, field

BETTER, WORSE, WINNER, ABSENT = "▲", "▼", "\N{BULLET}", "\N{EN DASH}"
UNCONSTRAINED = "†"  # follows a system's name


@dataclass
class Cell:
    text: str = ""
    value: float | None = None  # what competes for bold
    deviation: str = ""
    interval: str = ""
    mark: str = ""
    published: str = ""
    best: bool = False
    remark: str = ""  # a word or two about the score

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

    @property
    def is_unconstrained(self) -> bool:
        return UNCONSTRAINED in self.label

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

    def embolden(self, lowest_wins: Iterable[int] = ()) -> "Block":
        """Ties, as printed, are all bold; a score without a rival is not."""
        lowest = set(lowest_wins)
        columns = zip(*(row.cells for row in self.rows if not row.aside), strict=True)
        for index, column in enumerate(columns):
            scored = [(cell.value, cell) for cell in column if cell.value is not None]
            if len(scored) > 1:
                best = (min if index in lowest else max)(value for value, _ in scored)
                for value, cell in scored:
                    cell.best = value == best
        return self


@dataclass(frozen=True)
class Column:
    group: str
    heading: str


@dataclass
class Table:
    name: str  # of its files, and of its anchor in the page
    title: str
    caption: str
    columns: list[Column]
    blocks: list[Block]
    remedy: str = ""  # what to add to the workspace to fill it, or the rest of it
    notes: list[str] = field(default_factory=list)
    stub: str = "System"

    def __post_init__(self) -> None:
        self.blocks = [block for block in self.blocks if block.rows]

    def or_remedy(self, remedy: str) -> "Table":
        """Say how to fill it, if it is empty."""
        if not self.blocks:
            self.remedy = remedy
        return self

    @property
    def rows(self) -> list[Row]:
        return [row for block in self.blocks for row in block.rows]

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row.cells]

    @property
    def footnotes(self) -> list[str]:
        names = [*(row.label for row in self.rows), *(column.heading for column in self.columns)]
        is_marked = any(UNCONSTRAINED in name for name in names)
        legend = f"{UNCONSTRAINED} marks an unconstrained system, which learnt from further data."
        return [legend] * is_marked + self.notes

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
