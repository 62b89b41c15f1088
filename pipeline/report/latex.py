"""A table as LaTeX. It is never scaled: a wide one is cut into panels, a long one continued.

Widths are estimates, counted in digits. Each panel repeats the rows' labels.
"""

import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, zip_longest
from typing import NamedTuple

from simmt.pipeline.report.table import (
    ABSENT,
    BETTER,
    UNCONSTRAINED,
    UNEQUAL,
    WINNER,
    WORSE,
    Cell,
    Row,
    Table,
)

GAP = 2  # between columns
LONGEST_LABEL, LONGEST_HEADING = 24, 8  # longer ones are wrapped
# In digits and lines of \footnotesize: the class `article`, and one column of two.
PAGE_WIDTH, PAGE_LINES, COLUMN_WIDTH = 76, 45, 48
ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        # After a line break, LaTeX would read these as its options.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "→": r"$\rightarrow$",
        "±": r"$\pm$",
        ABSENT: "--",
        UNCONSTRAINED: r"$^\dagger$",
        UNEQUAL: r"$^\ddagger$",
        WINNER: r"$\bullet$",
        BETTER: r"$^\blacktriangle$",
        WORSE: r"$^\blacktriangledown$",
    }
)


class Chunk(NamedTuple):
    """Some lines of source, and about how many they fill on paper."""

    source: list[str]
    height: int

    def then(self, other: "Chunk") -> "Chunk":
        return Chunk(self.source + other.source, self.height + other.height)


def escape_latex(text: str) -> str:
    return " ".join(text.split()).translate(ESCAPES)


def latex(table: Table, notes: Sequence[str]) -> str:
    title = re.sub(r"^Table [^:]*: ", "", table.title)  # LaTeX numbers the table itself
    caption, footnote = f"{title}. {table.caption}".strip(), " ".join(notes)
    room = PAGE_LINES - math.ceil(1.6 * len(caption) / PAGE_WIDTH)
    parts = panels(table, PAGE_WIDTH) if table.blocks else []
    # A signature is one long word, which may be broken at its bars.
    breakable = escape_latex(footnote).replace(r"\textbar{}", r"\textbar\allowbreak{}")
    box = rf"\parbox{{\linewidth}}{{\raggedright {breakable}}}"
    ending = Chunk([box] if notes else [], math.ceil(len(footnote) / PAGE_WIDTH))
    # The notes stay with the last rows, unless they are very long.
    rooms = [room] * (len(parts) - 1) + [room - min(ending.height, room // 3)]
    chunks = list(chain.from_iterable(map(_tabulars, parts, rooms)))
    chunks[-1:] = _packed([*chunks[-1:], ending], room)

    # The starred float spans both columns of a paper that has two.
    name = "table*" if any(table_width(part) > COLUMN_WIDTH for part in parts) else "table"
    lines = [r"% Needs \usepackage{amssymb,booktabs}."]
    for index, page in enumerate(_packed(chunks, room)):
        lines += [rf"\begin{{{name}}}[tp]", r"\centering"]
        if index:
            lines.append(r"\addtocounter{table}{-1}")
            lines.append(rf"\caption[]{{{escape_latex(title)} (continued).}}")
        else:
            lines += [rf"\caption{{{escape_latex(caption)}}}", rf"\label{{tab:{table.name}}}"]
        lines += [r"\smallskip\footnotesize\setlength{\tabcolsep}{0.5em}", *page.source]
        lines.append(rf"\end{{{name}}}")
    return "\n".join([*lines, ""])


def _packed(chunks: Iterable[Chunk], room: int) -> list[Chunk]:
    """Joined in order, as long as they fit."""
    pages: list[Chunk] = []
    for chunk in chunks:
        fits = pages and pages[-1].height + chunk.height <= room
        pages.append(pages.pop().then(chunk) if fits else chunk)
    return pages


def _tabulars(panel: Table, room: int) -> Iterator[Chunk]:
    """It breaks between blocks, and inside one only if that is longer than a page."""
    head, foot = _head(panel), Chunk([r"\bottomrule", r"\end{tabular}\par\medskip"], 1)
    room -= head.height + foot.height
    blocks: list[Chunk] = []
    for block in panel.blocks:
        start = Chunk([r"\midrule"], 1)
        if block.heading:
            label = rf"\emph{{{escape_latex(block.heading)}}}"
            span = rf"\multicolumn{{{len(panel.columns) + 1}}}{{@{{}}l}}{{{label}}} \\"
            start = start.then(Chunk([span], 1))
        blocks += map(start.then, _packed(map(_row, block.rows), room - start.height))
    for body in _packed(blocks, room):
        yield head.then(body).then(foot)


def _head(panel: Table) -> Chunk:
    widths = column_widths(panel)
    head = Chunk([rf"\begin{{tabular}}{{@{{}}l{'r' * len(widths)}@{{}}}}", r"\toprule"], 1)
    if panel.groups:
        spans, rules, first, height = [""], "", 0, 1
        for name, count in panel.groups:
            lines = _wrapped(name, sum(widths[first : first + count]) + GAP * (count - 1))
            spans.append(rf"\multicolumn{{{count}}}{{c}}{{{_stacked(lines, 'c')}}}")
            rules += rf"\cmidrule(l){{{first + 2}-{first + count + 1}}}" if name else ""
            first, height = first + count, max(height, len(lines))
        head = head.then(Chunk([_line(spans), rules], height))
    headings = [_wrapped(c.heading, width) for c, width in zip(panel.columns, widths, strict=True)]
    line = _line([escape_latex(panel.stub), *(_stacked(lines, "r") for lines in headings)])
    return head.then(Chunk([line], max(map(len, headings), default=1)))


def _row(row: Row) -> Chunk:
    """Intervals and published figures go on lines of their own, which keeps columns narrow."""
    first, *rest = [*map(escape_latex, _wrapped(row.heading, LONGEST_LABEL))] or [""]
    stub = [first, *(rf"\quad {line}" for line in rest)]
    lines = [_line(parts) for parts in zip_longest(stub, *map(_cell, row.cells), fillvalue="")]
    return Chunk(lines, len(lines))


def _cell(cell: Cell) -> list[str]:
    text = escape_latex(cell.text)
    score = (rf"\textbf{{{text}}}" if cell.best else text) + escape_latex(cell.mark)
    if cell.deviation:
        score += rf"\,{{\scriptsize$\pm${escape_latex(cell.deviation)}}}"
    return [*filter(None, (score, *map(escape_latex, cell.details)))] or [escape_latex(ABSENT)]


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def _stacked(lines: list[str], side: str) -> str:
    joined = r"\\".join(map(escape_latex, lines))
    return rf"\shortstack[{side}]{{{joined}}}" if len(lines) > 1 else joined


def _line(parts: Iterable[str]) -> str:
    return " & ".join(parts) + r" \\"


def text_width(text: str) -> int:
    return len(text) + (sum(each.isupper() or each in "mw%→<" for each in text) + 1) // 2


def label_width(table: Table) -> int:
    labels = [table.stub, *(row.heading for row in table.rows)]
    words = (word for label in labels for word in label.split())
    return max(min(LONGEST_LABEL, max(map(text_width, labels))), *map(text_width, words))


def column_widths(table: Table) -> list[int]:
    widths = []
    for index, column in enumerate(table.columns):
        sharing = sum(other.group == column.group for other in table.columns)
        cells = [row.cells[index] for row in table.rows]
        texts = [cell.text + cell.mark + cell.spread.replace(" ", "") for cell in cells]
        texts += [detail for cell in cells for detail in cell.details]
        texts += [column.heading[:LONGEST_HEADING], *column.heading.split()]
        of_group = [text_width(word) // sharing for word in column.group.split()]
        widths.append(max(*map(text_width, texts), *of_group, 1))
    return widths


def table_width(table: Table) -> int:
    return label_width(table) + sum(GAP + width for width in column_widths(table))


def panels(table: Table, width: int) -> list[Table]:
    """As few as fit `width`, about equally wide. A group of columns is only cut if it must be."""
    widths = [GAP + each for each in column_widths(table)]
    room = width - label_width(table)
    if sum(widths) <= room or not table.blocks:
        return [table]
    units: list[list[int]] = []
    for name, group in groupby(range(len(widths)), lambda index: table.columns[index].group):
        columns = list(group)
        stays_whole = name and sum(widths[index] for index in columns) <= room
        units += [columns] if stays_whole else [[index] for index in columns]

    def packed(limit: int) -> list[list[int]]:
        parts = [units[0]]
        for unit in units[1:]:
            fits = sum(widths[index] for index in parts[-1] + unit) <= limit
            parts.append(parts.pop() + unit if fits else unit)
        return parts

    # Of the limits that need the fewest panels, the lowest evens them out.
    parts = min(map(packed, range(room + 1)), key=len)
    return [panel for part in parts if (panel := _with_columns(table, part)).blocks]


def _with_columns(table: Table, kept: list[int]) -> Table:
    blocks = [
        replace(block, rows=[replace(r, cells=[r.cells[i] for i in kept]) for r in block.rows])
        for block in table.blocks
    ]
    return replace(table, columns=[table.columns[index] for index in kept], blocks=blocks)
