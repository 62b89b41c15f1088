"""All the tables of a report, and their files."""

from pathlib import Path

from simmt.common.atomic import atomic_folder, write_text
from simmt.pipeline.evaluation.judgements import judgement_files, read_judged
from simmt.pipeline.report import picture_tables, split_tables
from simmt.pipeline.report.adaptive import adaptive_table
from simmt.pipeline.report.cells import View
from simmt.pipeline.report.claims import Claims
from simmt.pipeline.report.describing import describers_table
from simmt.pipeline.report.exports import table_files
from simmt.pipeline.report.judgements import JudgementTables
from simmt.pipeline.report.paper_tables import PaperTables
from simmt.pipeline.report.published import Published, caveats
from simmt.pipeline.report.results import Evaluated, Results
from simmt.pipeline.report.summary import summary_table
from simmt.pipeline.report.table import Table


def _split_tables(view: View) -> dict[str, list[Table]]:
    """By the section of the page that shows them."""
    return {
        "systems": [
            split_tables.ranking(view),
            split_tables.every_system(view),
            *split_tables.optional_tables(view),
        ],
        "faithfulness": [split_tables.faithfulness(view)],
        "adaptive": [adaptive_table(view)],
        "shuffled": [picture_tables.shuffled_pictures(view)],
        "probes": picture_tables.probe_tables(view),
        "unknown": [split_tables.unknown_words(view)],
    }


def _describing_tables(results: Results, lang: str) -> list[Table]:
    views = (View(results, lang, split) for split in results.splits(lang))
    return [
        t for view in views for t in (describers_table(view), *split_tables.optional_tables(view))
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
        self.paper_tables = PaperTables(results, published).tables() if results.langs else []
        self.claims = Claims(results, published)
        self.paper_tables += [self.claims.table] if results.langs else []
        views = (View(results, lang, s) for lang in results.langs for s in results.splits(lang))
        self.by_split = {view: _split_tables(view) for view in views}
        self.weights = {lang: split_tables.weights_tables(results, lang) for lang in results.langs}
        self.describers = {lang: _describing_tables(describing, lang) for lang in describing.langs}
        plan = evaluated.plan
        self.judgements = [
            JudgementTables(describing if judged.split in plan.descriptions else results, judged)
            for judged in (read_judged(plan, path) for path in judgement_files(plan.root))
        ]
        self._explain_unequal_steps()

    def _explain_unequal_steps(self) -> None:
        of_describers = [
            *(
                table
                for task, table in zip(self.tasks, self.summaries, strict=True)
                if task.describes
            ),
            *(table for tables in self.describers.values() for table in tables),
            *(table for each in self.judgements if each.results.describes for table in each.tables),
        ]
        for table in self.tables:
            if table.has_unequal_steps:
                task = self.describing if table in of_describers else self.results
                table.notes = [task.steps.note(task.label), *table.notes]

    @property
    def tables(self) -> list[Table]:
        groups = [
            self.summaries,
            self.paper_tables,
            *(tables for sections in self.by_split.values() for tables in sections.values()),
            *self.weights.values(),
            *self.describers.values(),
            *(each.tables for each in self.judgements),
        ]
        return [table for group in groups for table in group]

    def write_tables(self, folder: Path) -> None:
        """A table with nothing to say, such as that of a probe that nobody set up, gets no file."""
        with atomic_folder(folder) as partial:
            for table in (each for each in self.tables if each.blocks or each.notes):
                for ending, text in self.files(table).items():
                    write_text(partial / f"{table.name}.{ending}", text)

    def files(self, table: Table) -> dict[str, str]:
        if table is self.claims.table:
            return self.claims.files(self.caveats)
        is_of_data = any(table is each for each in self.paper_tables[:1])
        return table_files(self.results, table, [] if is_of_data else self.caveats)
