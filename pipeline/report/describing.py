"""Describers: the scores of WMT17's Table 8, and examples beside their pictures."""

from typing import NamedTuple

from simmt.common.textfiles import read_lines
from simmt.pipeline.corpus.selection import Selection, selected_references
from simmt.pipeline.report.cells import Columns, View, p_cell, score_cell
from simmt.pipeline.report.results import FULL, Results
from simmt.pipeline.report.sentences import picture_url, readable
from simmt.pipeline.report.table import WINNER, Cell, Table
from simmt.pipeline.systems.outputs import SHUFFLED, TRANSLATION, Condition, SystemKey

EXAMPLES = 6  # for each language


class Example(NamedTuple):
    number: int  # its line in the split's files
    image: str | None
    picture: str | None  # as a data URL
    descriptions: dict[SystemKey, str]
    references: list[str]


def describers_table(view: View) -> Table:
    results = view.results
    metrics, main = results.ranking_metrics(view.lang), results.main_metric(view.lang)

    def shuffled(metric: str) -> Columns:
        def cells(at: Condition) -> list[Cell]:
            score = score_cell(results, at._replace(regions=SHUFFLED), metric)
            score.merit = None  # no system wins these
            return [score, p_cell(results.test(at, metric, SHUFFLED))]

        return Columns("Shuffled pictures", (view.heading(metric), "p"), cells)

    columns = [view.scores(metrics, "Right pictures")]
    columns += [shuffled(metric) for metric in metrics if metric in (main, "cider")]
    references = results.plan.descriptions[view.split].reference_count
    signature = results.about[view.lang].signatures_on(view.split).get("bleu", "")
    count = f"up to {references}" if "nrefs:var" in signature else references
    return view.table(
        "describers",
        "Describers",
        f"{view.sentences} with {count} "
        f"reference{'s' * (references > 1)} each, in order of {view.heading(main)}. "
        f"{WINNER} marks the first and all that are tied with it. Ranges are 95% bootstrap "
        "intervals, and lower is better for TER. p is from a paired test of shuffled pictures "
        "against the right ones; val is not tested.",
        columns,
        view.ranked_blocks(columns, FULL),
    ).embolden()


def examples(results: Results, lang: str) -> list[Example]:
    """The first of the main split, among those that have a saved picture if any has."""
    split = results.plan.descriptions[results.main_split(lang)]
    selection, references = Selection.load(split), selected_references(lang, split)
    entries = results.examples[lang].get(split.name, [])
    pictured = {entry["row"]: entry["image"] for entry in entries if entry["image"]}
    written = {
        system: read_lines(results.output_folder(condition) / TRANSLATION)
        for system in results.with_yardsticks
        if (condition := system.at(lang, split.name, FULL)) in results.conditions
    }
    return [
        Example(
            selection.lines[row] + 1,
            selection.images[row],
            picture_url(results.plan.root, pictured[row]) if pictured else None,
            {system: readable(lines[row]) for system, lines in written.items()},
            [readable(lines[row]) for lines in references if lines[row]],
        )
        for row in [*(pictured or range(len(selection.lines)))][:EXAMPLES]
    ]
