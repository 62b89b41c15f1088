"""All the tables of a report, and their files."""

from dataclasses import dataclass
from pathlib import Path

from simmt.common.atomic import atomic_folder, write_text
from simmt.pipeline.report import formats, split_tables
from simmt.pipeline.report.adaptive import adaptive_table
from simmt.pipeline.report.caveats import caveats
from simmt.pipeline.report.corpus_table import corpus_table
from simmt.pipeline.report.further_table import further_tables
from simmt.pipeline.report.grounding_tables import grounding_tables
from simmt.pipeline.report.latex import latex
from simmt.pipeline.report.probe_tables import probe_tables
from simmt.pipeline.report.published import Published
from simmt.pipeline.report.quality_tables import QualityTables
from simmt.pipeline.report.ranking import ranking
from simmt.pipeline.report.results import SIGNIFICANCE, Results
from simmt.pipeline.report.summary import summary_table
from simmt.pipeline.report.table import BETTER, WORSE, Table

SYNTHETIC = "Synthetic data: these scores come from drawn scenes, and say nothing about Multi30k."


@dataclass(frozen=True)
class SplitTables:
    lang: str
    split: str
    title: str
    ranking: Table
    systems: Table
    shuffled: Table
    unknown: Table
    adaptive: Table
    probes: list[Table]
    further: list[Table]

    @property
    def tables(self) -> list[Table]:
        return [
            self.ranking,
            self.systems,
            self.shuffled,
            self.unknown,
            self.adaptive,
            *self.probes,
            *self.further,
        ]


class Contents:
    def __init__(self, results: Results) -> None:
        self.results = results
        published = Published(results)
        quality = QualityTables(results, published)
        splits = {lang: quality.split_for_paper(lang) for lang in results.langs}
        self.caveats = caveats(results, published)
        self.summary = summary_table(results)
        self.paper_tables = [
            corpus_table(results, published),
            quality.regimes(),
            quality.images(),
            quality.supervision(),
            quality.oracle(),
            quality.rivals(),
            *grounding_tables(results, published, splits),
        ]
        self.by_split = [
            SplitTables(
                lang,
                split,
                f"{results.pair(lang)}, {split}",
                ranking(results, lang, split),
                split_tables.every_system(results, lang, split),
                split_tables.shuffled_images(results, lang, split),
                split_tables.unknown_words(results, lang, split),
                adaptive_table(results, lang, split),
                probe_tables(results, lang, split),
                further_tables(results, lang, split),
            )
            for lang in results.langs
            for split in results.splits(lang)
        ]

    @property
    def tables(self) -> list[Table]:
        by_split = (table for each in self.by_split for table in each.tables)
        return [self.summary, *self.paper_tables, *by_split]

    def write_tables(self, folder: Path) -> None:
        with atomic_folder(folder) as partial:
            for table in self.tables:
                for ending, text in self.files(table).items():
                    write_text(partial / f"{table.name}.{ending}", text)

    def files(self, table: Table) -> dict[str, str]:
        """The table in each format, by the ending of its file."""
        notes = self._notes(table)
        return {
            "tex": latex(table, notes),
            "md": formats.markdown(table, notes),
            "csv": formats.csv_text(table, self.results.synthetic),
        }

    def _notes(self, table: Table) -> list[str]:
        """A table that leaves the page takes along what the page says once."""
        notes = [SYNTHETIC] if self.results.synthetic else []
        notes += [*filter(None, [table.remedy]), *table.notes]
        if any(cell.deviation for cell in table.cells):
            notes.append("Means over seeds, ± the standard deviation.")
        if any(cell.mark for cell in table.cells):
            notes.append(
                f"{BETTER} better or {WORSE} worse than {self.results.baseline} "
                f"(approximate randomisation, p < {SIGNIFICANCE})."
            )
        if table.quotes_paper:
            notes.append("Published figures are in square brackets.")
            notes += self.caveats if table is not self.paper_tables[0] else []
        return notes
