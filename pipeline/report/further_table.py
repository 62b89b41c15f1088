"""The table of metrics that are not simmt's: plugins, and scores that were made elsewhere."""

from simmt.pipeline.evaluation.outputs import Condition
from simmt.pipeline.report.blocks import policy_blocks
from simmt.pipeline.report.cells import interval, number, p_value
from simmt.pipeline.report.results import Results
from simmt.pipeline.report.table import BETTER, WORSE, Cell, Column, Table

DECIMALS = 3  # such metrics often run from 0 to 1
HEADINGS = ("Score", "Change", "p")


def further_tables(results: Results, lang: str, split: str) -> list[Table]:
    """None for a workspace without such metrics."""
    metrics: dict[str, bool] = results.about[lang].get("further_metrics", {})

    def cells(condition: Condition) -> list[Cell]:
        return [cell for metric in metrics.items() for cell in _cells(results, condition, *metric)]

    lowest_wins = [len(HEADINGS) * n for n, is_lower in enumerate(metrics.values()) if is_lower]
    table = Table(
        f"further-{lang}-{split}",
        f"Further metrics on {results.pair(lang)}, {split}",
        "Means over sentences, with 95% bootstrap intervals. Changes are from "
        f"{results.baseline}, and p is from a paired test; val is not tested.",
        [
            Column(f"{metric} (lower is better)" if is_lower else metric, heading)
            for metric, is_lower in metrics.items()
            for heading in HEADINGS
        ],
        [block.embolden(lowest_wins) for block in policy_blocks(results, lang, split, cells)],
    )
    return [table] if table.blocks else []


def _cells(results: Results, condition: Condition, metric: str, is_lower: bool) -> list[Cell]:
    if (mean := results.mean(condition, metric)) is None:
        return [Cell() for _ in HEADINGS]
    value, deviation, low, high = (number(each, decimals=DECIMALS) for each in mean)
    score = Cell(value, float(value), deviation, interval(low, high))
    if (test := results.test(condition, metric, "baseline")) is None:
        return [score, Cell(), Cell()]
    if test.significant:
        score.mark = BETTER if (test.difference < 0) == is_lower else WORSE
    return [score, Cell(f"{test.difference:+z.{DECIMALS}f}"), Cell(p_value(test.p))]
