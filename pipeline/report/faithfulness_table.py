"""The measures that a system cannot improve by stalling, beside the references' own."""

from simmt.pipeline.evaluation.outputs import Condition
from simmt.pipeline.report.blocks import YARDSTICKS, policy_blocks
from simmt.pipeline.report.cells import interval_cell, number
from simmt.pipeline.report.evaluated import rows_of
from simmt.pipeline.report.results import Results
from simmt.pipeline.report.table import Cell, Column, Row, Table

LINKED = {"invented": "Invented, %", "aligned_lag": "Aligned lag"}  # these need the word aligner
HEADINGS = LINKED | {"yaal": "YAAL", "atd": "ATD"}


def faithfulness_table(results: Results, lang: str, split: str) -> Table:
    def cells(condition: Condition) -> list[Cell]:
        return [interval_cell(results, condition, metric) for metric in HEADINGS]

    blocks = policy_blocks(results, lang, split, cells)
    scored = {block.label for block in blocks if block.rows}
    for block in blocks:
        block.embolden(lowest_wins=range(len(HEADINGS)))
        if block.group == YARDSTICKS and block.label in scored:
            block.rows += _references(results, lang, split, block.label)
    lacking = results.about[lang]["lacking"]
    return Table(
        f"faithfulness-{lang}-{split}",
        f"Invented words and lag on {results.pair(lang)}, {split}",
        "Lower is better, and lags are in words. Ranges are 95% bootstrap intervals. The "
        "references' rate shows how many words the aligner misses in a good translation, and their "
        "lag is that of writing them under the same policy. YAAL does not exist under full.",
        [Column("", heading) for heading in HEADINGS.values()],
        blocks,
        notes=[
            f"{name}: {lacking[metric]}" for metric, name in LINKED.items() if metric in lacking
        ],
    ).or_remedy("This evaluation is older than these measures. Run `dvc repro`.")


def _references(results: Results, lang: str, split: str, policy: str) -> list[Row]:
    found = rows_of(results.tables["yardsticks"], ["lang", "split", "choice", "metric", "value"])
    rates = {
        metric: number(value, metric)
        for *place, choice, metric, value in found
        if place == [lang, split] and choice in ("reference", f"reference {policy}")
    }
    cells = [Cell(rates.get(metric, "")) for metric in HEADINGS]
    return [Row("the references", cells, aside=True)] if rates else []
