"""Scores as the cells of tables."""

import math

from simmt.pipeline.evaluation.outputs import Condition
from simmt.pipeline.report.evaluated import Comparison
from simmt.pipeline.report.results import Results
from simmt.pipeline.report.table import BETTER, WORSE, Cell

DECIMALS = {"al": 2, "laal": 2, "ap": 2, "dal": 2, "length_ratio": 2, "label_cosine": 3}
DECIMALS |= {"aligned_lag": 2, "yaal": 2, "atd": 2}
LOWER_IS_BETTER = ("ter", "invented", "aligned_lag", "yaal", "atd")


def number(value: float, metric: str = "", decimals: int = 1) -> str:
    return "" if math.isnan(value) else f"{value:z.{DECIMALS.get(metric, decimals)}f}"


def signed(value: float) -> str:
    return f"{value:+z.1f}"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_cell(test: Comparison | None) -> Cell:
    return Cell(p_value(test.p), best=test.significant) if test else Cell()


def interval(low: str, high: str) -> str:
    """A dash cannot be told from a minus."""
    return f"{low} to {high}" if low.startswith("-") else f"{low}\N{EN DASH}{high}"


def score_cell(results: Results, condition: Condition, metric: str, published: str = "") -> Cell:
    """The mean over seeds, marked if it differs from the baseline's."""
    mean = results.mean(condition, metric)
    if mean is None:
        return Cell(published=published)
    text, mark = number(mean.value, metric), ""
    if (test := results.test(condition, metric, "baseline")) and test.significant:
        mark = BETTER if (test.difference < 0) == (metric in LOWER_IS_BETTER) else WORSE
    return Cell(text, float(text), number(mean.deviation, metric), "", mark, published)


def interval_cell(results: Results, condition: Condition, metric: str) -> Cell:
    cell, mean = score_cell(results, condition, metric), results.mean(condition, metric)
    if mean and not math.isnan(mean.low):
        cell.interval = interval(number(mean.low, metric), number(mean.high, metric))
    return cell
