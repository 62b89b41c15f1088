"""Tables as LaTeX, Markdown and CSV."""

import csv
import os
import re
import shutil
import subprocess

import pandas as pd
import pytest

from simmt.pipeline.report.latex import latex, panels, table_width
from simmt.pipeline.report.table import Block, Cell, Column, Row, Table, csv_text, markdown


def table_of(labels, columns):
    rows = [Row(label, [Cell(f"{n % 10}.25") for n in range(len(columns))]) for label in labels]
    return Table("name", "Title", "Caption.", columns, [Block("", rows)])


def test_names_stay_text_in_markdown_and_latex():
    table = table_of([r"[a]|<b>_50% \x"], [Column("", "x&y")])
    assert r"| \[a\]\|\<b\>\_50% \\x | 0.25 |" in markdown(table, [])
    written = latex(table, [])
    assert r"{[}a{]}\textbar{}\textless{}b\textgreater{}\_50\% \textbackslash{}x & 0.25" in written
    assert r"x\&y" in written


def test_names_are_no_formulas_in_csv():
    labels = ["=1+1", "+a", "-1-1", "\t@b", 'c,"d"\n=e']
    lines = list(csv.reader(csv_text(table_of(labels, [Column("", "=x")])).splitlines()))
    assert lines[0] == ["System", "'=x"]
    assert [line[0] for line in lines[1:]] == ["'=1+1", "'+a", "'-1-1", "'@b", 'c,"d" =e']


def test_csv_has_a_number_in_each_field(everything, text_only):
    def read(name, results=everything):
        return pd.read_csv(results / f"tables/{name}.csv")

    best = (
        read("systems-de-test2016").set_index(["Policy", "System"]).T["full", "mmt-sup-ft (butd)"]
    )
    parts = ("", " deviation", " low", " high", " against baseline")
    assert [best[f"Quality BLEU{part}"] for part in parts] == [36, 0.2, 35, 37, "better"]
    assert read("shuffled-de-test2016")["BLEU Change"][0] == -4
    assert read("table-1")["en Words"][0] == 5604
    assert read("table-4")["en→fr test2016 published"][0] == 63
    winners = read("ranking-de-test2016").query("Policy == 'wait-1' and Winner == 'yes'")
    assert winners["System"].tolist() == ["mmt-sup-ft (butd)", "their_best (outside)"]
    assert set(read("table-4", text_only)["Data"]) == {"synthetic"}


@pytest.mark.parametrize(("in_group", "lengths"), [(3, [6, 6, 6]), (18, [6, 6, 6]), (4, [8, 8, 2])])
def test_panels_fit_are_even_and_keep_groups_whole(in_group, lengths):
    table = table_of(["nmt"], [Column(f"g{n // in_group}", "x") for n in range(18)])
    parts = panels(table, 56)
    assert sorted((len(part.columns) for part in parts), reverse=True) == lengths
    assert all(table_width(part) <= 56 and part.rows[0].label == "nmt" for part in parts)
    assert [cell for part in parts for cell in part.cells] == table.cells
    assert panels(table, 200) == [table]


def test_a_wide_or_long_table_is_continued_and_never_scaled():
    table = table_of([f"s{n}" for n in range(60)], [Column("", "heading")] * 12)
    written = latex(table, ["A note."])
    assert "resizebox" not in written and written.count("(continued)") == 3
    assert len(re.findall(r"\d\.25", written)) == 60 * 12
    assert written.count(r"\label") == written.count("A note.") == 1


@pytest.mark.skipif(
    not shutil.which("pdflatex") and not os.environ.get("SIMMT_REQUIRE_LATEX"),
    reason="needs pdflatex on PATH",
)
@pytest.mark.parametrize("options", ["10pt", "12pt", "twocolumn"])
def test_the_tables_compile_and_fit_the_page(everything, tmp_path, options):
    tables = everything / "tables"
    files = [*tables.glob("table-*.tex"), *tables.glob("*-de-test2016.tex"), tables / "summary.tex"]
    body = "\\clearpage\n".join(file.read_text() for file in files)
    start = (
        rf"\documentclass[{options}]{{article}}\usepackage{{amssymb,booktabs}}\begin{{document}}"
    )
    (tmp_path / "all.tex").write_text(f"{start}\n{body}\\end{{document}}\n")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout
    assert not re.findall("(?:Overfull|.*Float too large).*", run.stdout)
