"""All the tables of a report, and their files."""

from dataclasses import dataclass
from pathlib import Path

from simmt.common.atomic import atomic_folder, write_text
from simmt.pipeline.report import split_tables
from simmt.pipeline.report.adaptive import adaptive_table
from simmt.pipeline.report.cells import unconstrained_apart
from simmt.pipeline.report.describing import describers_table
from simmt.pipeline.report.judgements import JudgementTables, judgement_files, read_judged
from simmt.pipeline.report.latex import latex
from simmt.pipeline.report.picture_tables import grounding_tables, probe_tables
from simmt.pipeline.report.published import Published, caveats, corpus_table
from simmt.pipeline.report.quality_tables import QualityTables
from simmt.pipeline.report.results import SIGNIFICANCE, Evaluated, Results
from simmt.pipeline.report.split_tables import (
    faithfulness_table,
    further_tables,
    ranking,
    rival_tables,
    weights_tables,
)
from simmt.pipeline.report.summary import summary_table
from simmt.pipeline.report.table import BETTER, WORSE, Table, csv_text, markdown

SYNTHETIC = "Synthetic data: these scores come from drawn scenes, and say nothing about Multi30k."


@dataclass(frozen=True)
class SplitTables:
    lang: str
    split: str
    title: str
    ranking: Table
    systems: Table
    faithfulness: Table
    shuffled: Table
    unknown: Table
    adaptive: Table
    probes: list[Table]
    further: list[Table]  # those that only some workspaces have

    @property
    def tables(self) -> list[Table]:
        return [
            self.ranking,
            self.systems,
            self.faithfulness,
            self.shuffled,
            self.unknown,
            self.adaptive,
            *self.probes,
            *self.further,
        ]


def _split_tables(results: Results, lang: str, split: str) -> SplitTables:
    return SplitTables(
        lang,
        split,
        f"{results.pair(lang)}, {split}",
        ranking(results, lang, split),
        split_tables.every_system(results, lang, split),
        faithfulness_table(results, lang, split),
        split_tables.shuffled_images(results, lang, split),
        split_tables.unknown_words(results, lang, split),
        adaptive_table(results, lang, split),
        probe_tables(results, lang, split),
        _optional_tables(results, lang, split),
    )


def _optional_tables(results: Results, lang: str, split: str) -> list[Table]:
    return [*rival_tables(results, lang, split), *further_tables(results, lang, split)]


def _paper_tables(results: Results, published: Published) -> list[Table]:
    quality = QualityTables(results, published)
    splits = {lang: quality.split_for_paper(lang) for lang in results.langs}
    tables = [
        corpus_table(results, published),
        quality.regimes(),
        quality.images(),
        quality.supervision(),
        quality.oracle(),
        quality.rivals(),
        *grounding_tables(results, published, splits),
    ]
    return [*map(unconstrained_apart, tables)]


def _describing_tables(results: Results, lang: str) -> list[Table]:
    return [
        table
        for split in results.splits(lang)
        for table in (
            describers_table(results, lang, split),
            *_optional_tables(results, lang, split),
        )
    ]


class Contents:
    def __init__(self, evaluated: Evaluated) -> None:
        self.results = results = Results(evaluated)
        self.describing = describing = Results(evaluated, describes=True)
        # The baseline's task is what the workspace is for, so it comes first.
        tasks = (task for task in (results, describing) if task.langs)
        self.tasks = sorted(tasks, key=lambda task: not task.has_baseline)
        self.summaries = [*map(summary_table, self.tasks)]
        published = Published(results)
        self.caveats = caveats(results, published)
        self.paper_tables = _paper_tables(results, published) if results.langs else []
        self.by_split = [
            _split_tables(results, lang, split)
            for lang in results.langs
            for split in results.splits(lang)
        ]
        self.weights = {lang: weights_tables(results, lang) for lang in results.langs}
        self.describers = {lang: _describing_tables(describing, lang) for lang in describing.langs}
        plan = evaluated.plan
        self.judgements = [
            JudgementTables(describing if judged.split in plan.descriptions else results, judged)
            for judged in (read_judged(plan, path) for path in judgement_files(plan.root))
        ]

    @property
    def tables(self) -> list[Table]:
        groups = [
            self.summaries,
            self.paper_tables,
            *(each.tables for each in self.by_split),
            *self.weights.values(),
            *self.describers.values(),
            *(each.tables for each in self.judgements),
        ]
        return [table for group in groups for table in group]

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
            "md": markdown(table, notes),
            "csv": csv_text(table, self.results.synthetic),
        }

    def _notes(self, table: Table) -> list[str]:
        """A table that leaves the page takes along what the page says once."""
        notes = [SYNTHETIC] if self.results.synthetic else []
        notes += [*filter(None, [table.remedy]), *table.footnotes]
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
