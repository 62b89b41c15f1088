"""A table as Markdown and as LaTeX. Every name and note is escaped, so it stays text."""

import re
from collections.abc import Callable, Iterable, Sequence

from simmt.pipeline.report.table import ABSENT, BETTER, WORSE, Cell, Table

LATEX = str.maketrans(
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
        BETTER: r"$^\blacktriangle$",
        WORSE: r"$^\blacktriangledown$",
    }
)


def escape_latex(text: str) -> str:
    return " ".join(text.split()).translate(LATEX)


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", " ".join(text.split()))


def _cell(cell: Cell, escape: Callable[[str], str], bold: str) -> str:
    if cell.empty:
        return escape(ABSENT)
    score = bold % escape(cell.text) if cell.best else escape(cell.text)
    further = (
        cell.deviation and f"± {cell.deviation}",
        cell.interval and f"({cell.interval})",
        cell.published and f"[{cell.published}]",
    )
    return " ".join(filter(None, (score + escape(cell.mark), *map(escape, further))))


def markdown(table: Table, notes: Sequence[str]) -> str:
    def line(parts: Iterable[str]) -> str:
        return f"| {' | '.join(parts)} |"

    stubs = ["Policy"] * any(block.label for block in table.blocks) + [table.stub]
    headings = [f"{column.group} {column.heading}" for column in table.columns]
    lines = [
        line(map(escape_markdown, stubs + headings)),
        line([":--"] * len(stubs) + ["--:"] * len(headings)),
    ]
    for block in table.blocks:
        for row in block.rows:
            labels = map(escape_markdown, [block.label, row.label][-len(stubs) :])
            lines.append(line([*labels, *(_cell(c, escape_markdown, "**%s**") for c in row.cells)]))
    paragraphs = [
        f"**{escape_markdown(table.title)}.** {escape_markdown(table.caption)}",
        "\n".join(lines) if table.blocks else "",
        "\n".join(f"- {escape_markdown(note)}" for note in notes),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def latex(table: Table, notes: Sequence[str]) -> str:
    lines = [
        r"% Needs \usepackage{amssymb,booktabs,graphicx}.",
        r"\begin{table}",
        r"\centering",
        # LaTeX numbers the table itself.
        rf"\caption{{{escape_latex(re.sub(r'^Table [^:]*: ', '', table.title))}. "
        rf"{escape_latex(table.caption)}}}",
        rf"\label{{tab:{table.name}}}",
    ]
    if table.blocks:
        lines += [
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *_tabular(table),
            "}",
        ]
    if notes:
        text = escape_latex(" ".join(notes))
        lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {text}}}")
    return "\n".join([*lines, r"\end{table}", ""])


def _tabular(table: Table) -> list[str]:
    def line(parts: Iterable[str]) -> str:
        return " & ".join(parts) + r" \\"

    stubs = ["Policy"] * any(block.label for block in table.blocks) + [table.stub]
    lines = [rf"\begin{{tabular}}{{{'l' * len(stubs)}{'r' * len(table.columns)}}}", r"\toprule"]
    if table.groups:
        spans, rules, first = [], "", len(stubs) + 1
        for name, width in table.groups:
            spans.append(rf"\multicolumn{{{width}}}{{c}}{{{escape_latex(name)}}}")
            rules += rf"\cmidrule(lr){{{first}-{first + width - 1}}}" if name else ""
            first += width
        lines += [line([""] * len(stubs) + spans), rules]
    lines.append(line(map(escape_latex, stubs + [column.heading for column in table.columns])))
    for block in table.blocks:
        lines.append(r"\midrule")
        for index, row in enumerate(block.rows):
            labels = map(escape_latex, ["" if index else block.label, row.label][-len(stubs) :])
            cells = (_cell(cell, escape_latex, r"\textbf{%s}") for cell in row.cells)
            lines.append(line([*labels, *cells]))
    return [*lines, r"\bottomrule", r"\end{tabular}%"]
