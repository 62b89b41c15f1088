"""The paper's Table 1."""

from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.selection import Selection
from simmt.pipeline.plan import Split
from simmt.pipeline.report.cells import number
from simmt.pipeline.report.published import Published, figure
from simmt.pipeline.report.results import Results
from simmt.pipeline.report.table import Block, Cell, Column, Row, Table


def corpus_table(results: Results, published: Published) -> Table:
    source = results.params.corpus.source
    langs = [source, *results.langs]
    rows = []
    for split in results.plan.splits.values():
        cells = [cell for lang in langs for cell in _sizes(published, lang, split)]
        selection = Selection.load(split)
        theirs = figure("corpus", published.split(source, split.name), "sentences")
        cells += [
            Cell(f"{len(read_lines(split.text(source))):,}", published=theirs),
            Cell(f"{len(selection.lines):,}"),
            Cell(f"{sum(map(bool, selection.images)):,}"),
        ]
        rows.append(Row(split.name, cells))
    columns = [Column(lang, heading) for lang in langs for heading in ("Words", "Length")]
    columns += [Column("Sentences", heading) for heading in ("All", "Used", "With image")]
    caption = "Tokens in each whole split, and their mean number in a sentence."
    return Table("table-1", "Table 1: The data", caption, columns, [Block("", rows)], stub="Split")


def _sizes(published: Published, lang: str, split: Split) -> list[Cell]:
    path = split.text(lang)
    if not path.exists() or not (lines := read_lines(path)):
        return [Cell(), Cell()]
    words, name = sum(len(line.split()) for line in lines), published.split(lang, split.name)
    return [
        Cell(f"{words:,}", published=figure("corpus", name, f"{lang} words")),
        Cell(number(words / len(lines)), published=figure("corpus", name, f"{lang} length")),
    ]
