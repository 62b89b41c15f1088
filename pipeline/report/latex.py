"""A table as LaTeX. It is never scaled: a wide one is cut into panels, a long one continued."""

import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from simmt.pipeline.report.panels import (
    GAP,
    LONGEST_LABEL,
    column_widths,
    label_width,
    panels,
    table_width,
    text_width,
)
from simmt.pipeline.report.table import ABSENT, BETTER, WINNER, WORSE, Cell, Row, Table

# In digits and lines of \footnotesize: the class `article`, and one column of two.
PAGE_WIDTH, PAGE_LINES, COLUMN_WIDTH = 76, 43, 48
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
        WINNER: r"$\bullet$",
        BETTER: r"$^\blacktriangle$",
        WORSE: r"$^\blacktriangledown$",
    }
)


class Piece(NamedTuple):
    """Some lines of source, and about how many they fill on paper."""

    source: list[str]
    height: int

    def then(self, other: "Piece") -> "Piece":
        return Piece(self.source + other.source, self.height + other.height)


def escape_latex(text: str) -> str:
    return " ".join(text.split()).translate(ESCAPES)


def latex(table: Table, notes: Sequence[str]) -> str:
    title = re.sub(r"^Table [^:]*: ", "", table.title)  # LaTeX numbers the table itself
    caption, footnote = f"{title}. {table.caption}", " ".join(notes)
    room = PAGE_LINES - math.ceil(1.6 * len(caption) / PAGE_WIDTH)
    parts = panels(table, PAGE_WIDTH) if table.blocks else []
    pieces = [tabular for part in parts for tabular in _tabulars(part, room)]
    if notes:
        source = rf"\parbox{{\linewidth}}{{{escape_latex(footnote)}}}"
        pieces.append(Piece([source], math.ceil(len(footnote) / PAGE_WIDTH)))

    # The starred float spans both columns of a paper that has two.
    name = "table*" if any(table_width(part) > COLUMN_WIDTH for part in parts) else "table"
    lines = [r"% Needs \usepackage{amssymb,booktabs}."]
    for index, page in enumerate(_packed(pieces, room) or [Piece([], 0)]):
        lines += [rf"\begin{{{name}}}[tp]", r"\centering"]
        if index:
            lines.append(r"\addtocounter{table}{-1}")
            lines.append(rf"\caption[]{{{escape_latex(title)} (continued).}}")
        else:
            lines += [rf"\caption{{{escape_latex(caption)}}}", rf"\label{{tab:{table.name}}}"]
        lines += [r"\smallskip\footnotesize\setlength{\tabcolsep}{0.5em}", *page.source]
        lines.append(rf"\end{{{name}}}")
    return "\n".join([*lines, ""])


def _packed(pieces: Iterable[Piece], room: int) -> list[Piece]:
    """Joined in order, as long as they fit."""
    pages: list[Piece] = []
    for piece in pieces:
        fits = pages and pages[-1].height + piece.height <= room
        pages.append(pages.pop().then(piece) if fits else piece)
    return pages


def _tabulars(panel: Table, room: int) -> Iterator[Piece]:
    """It breaks between blocks, and inside one only if that is longer than a page."""
    head, foot = _head(panel), Piece([r"\bottomrule", r"\end{tabular}\par\medskip"], 1)
    room -= head.height + foot.height
    blocks = []
    for block in panel.blocks:
        start = Piece([r"\midrule"], 1)
        if block.label:
            label = rf"\emph{{{escape_latex(block.label)}}}"
            span = rf"\multicolumn{{{len(panel.columns) + 1}}}{{@{{}}l}}{{{label}}} \\"
            start = start.then(Piece([span], 1))
        blocks += map(start.then, _packed(map(_row, block.rows), room - start.height))
    for body in _packed(blocks, room):
        yield head.then(body).then(foot)


def _head(panel: Table) -> Piece:
    widths = column_widths(panel)
    labels = rf"p{{{LONGEST_LABEL / 2:g}em}}" if label_width(panel) == LONGEST_LABEL else "l"
    head = Piece([rf"\begin{{tabular}}{{@{{}}{labels}{'r' * len(widths)}@{{}}}}", r"\toprule"], 1)
    if panel.groups:
        spans, rules, first, height = [""], "", 0, 1
        for name, count in panel.groups:
            lines = _wrapped(name, sum(widths[first : first + count]) + GAP * (count - 1))
            spans.append(rf"\multicolumn{{{count}}}{{c}}{{{_stacked(lines, 'c')}}}")
            rules += rf"\cmidrule(l){{{first + 2}-{first + count + 1}}}" if name else ""
            first, height = first + count, max(height, len(lines))
        head = head.then(Piece([_line(spans), rules], height))
    headings = [_wrapped(c.heading, width) for c, width in zip(panel.columns, widths, strict=True)]
    line = _line([escape_latex(panel.stub), *(_stacked(lines, "r") for lines in headings)])
    return head.then(Piece([line], max(map(len, headings), default=1)))


def _row(row: Row) -> Piece:
    """Intervals and published figures go on lines of their own, which keeps columns narrow."""
    label, extra = escape_latex(row.heading), text_width(row.heading) // LONGEST_LABEL
    lines = [_line([rf"\raggedright {label}" if extra else label, *map(_score, row.cells)])]
    for details in zip_longest(*(cell.details for cell in row.cells), fillvalue=""):
        lines.append(_line(["", *map(escape_latex, details)]))
    return Piece(lines, len(lines) + extra)


def _score(cell: Cell) -> str:
    text = escape_latex(cell.text or ABSENT)
    score = (rf"\textbf{{{text}}}" if cell.best else text) + escape_latex(cell.mark)
    return f"{score} {escape_latex(cell.spread)}".strip()


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def _stacked(lines: list[str], side: str) -> str:
    joined = r"\\".join(map(escape_latex, lines))
    return rf"\shortstack[{side}]{{{joined}}}" if len(lines) > 1 else joined


def _line(parts: Iterable[str]) -> str:
    return " & ".join(parts) + r" \\"
