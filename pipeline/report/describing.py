"""Describers: the scores of WMT17's Table 8, and examples beside their pictures."""

import json
from typing import NamedTuple

from simmt.common.textfiles import read_lines, read_text
from simmt.pipeline.corpus.selection import Selection, selected_references
from simmt.pipeline.report.cells import interval_cell, p_cell, score_cell, system_blocks
from simmt.pipeline.report.results import FULL, SHUFFLED, Results, System
from simmt.pipeline.report.sentences import picture_url, readable
from simmt.pipeline.report.split_tables import in_order_of_merit, is_winner
from simmt.pipeline.report.table import WINNER, Column, Row, Table
from simmt.pipeline.systems.outputs import TRANSLATION

EXAMPLES = 6  # for each language


class Example(NamedTuple):
    number: int  # its line in the split's files
    image: str | None
    picture: str | None  # as a data URL
    descriptions: dict[System, str]
    references: list[str]


def describers_table(results: Results, lang: str, split: str) -> Table:
    metrics, main = results.ranking_metrics(lang), results.main_metric(lang)
    on_shuffled = [metric for metric in metrics if metric in (main, "cider")]

    def row(system: System) -> Row:
        condition = system.at(lang, split, FULL)
        cells = [interval_cell(results, condition, metric) for metric in metrics]
        for metric in on_shuffled:
            score = score_cell(results, condition._replace(regions=SHUFFLED), metric)
            score.value = None  # no system wins these
            cells += [score, p_cell(results.test(condition, metric, SHUFFLED))]
        return Row(results.label(system), cells, winner=is_winner(results, condition))

    blocks = system_blocks(results, FULL, in_order_of_merit(results, lang, split, FULL), row)
    columns = [Column("Right pictures", results.metric_name(metric, lang)) for metric in metrics]
    for metric in on_shuffled:
        name = results.metric_name(metric, lang)
        columns += [Column("Shuffled pictures", each) for each in (name, "p")]
    references = results.plan.descriptions[split].reference_count
    return Table(
        f"describers-{lang}-{split}",
        f"Describers on {results.pair(lang)}, {split}",
        f"{results.about[lang]['sentences'][split]:,} pictures with {references} "
        f"reference{'s' * (references > 1)} each, in order of {results.metric_name(main, lang)}. "
        f"{WINNER} marks the first and all that are tied with it. Ranges are 95% bootstrap "
        "intervals, and lower is better for TER. p is from a paired test of shuffled pictures "
        "against the right ones; val is not tested.",
        columns,
        [block.embolden([metrics.index("ter")]) for block in blocks],
    )


def examples(results: Results, lang: str) -> list[Example]:
    """The first of the main split, among those that have a saved picture if any has."""
    split = results.plan.descriptions[results.main_split(lang)]
    selection, references = Selection.load(split), selected_references(lang, split)
    entries = json.loads(read_text(results.folders[lang] / "examples.json")).get(split.name, [])
    pictured = {entry["row"]: entry["image"] for entry in entries}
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
            [readable(lines[row]) for lines in references],
        )
        for row in [*(pictured or range(len(selection.lines)))][:EXAMPLES]
    ]
