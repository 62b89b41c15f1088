"""Scores as the cells of tables."""

import math

from simmt.pipeline.evaluation.outputs import Condition
from simmt.pipeline.report.results import Results
from simmt.pipeline.report.table import BETTER, WORSE, Cell

DECIMALS = {"al": 2, "laal": 2, "ap": 2, "dal": 2, "length_ratio": 2, "label_cosine": 3}


def number(value: float, metric: str = "", decimals: int = 1) -> str:
    return "" if math.isnan(value) else f"{value:z.{DECIMALS.get(metric, decimals)}f}"


def signed(value: float) -> str:
    return f"{value:+z.1f}"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def score_cell(results: Results, condition: Condition, metric: str, published: str = "") -> Cell:
    """The mean over seeds, marked if it differs from the baseline's."""
    mean = results.mean(condition, metric)
    if mean is None:
        return Cell(published=published)
    text, mark = number(mean.value, metric), ""
    if (test := results.test(condition, metric, "baseline")) and test.significant:
        mark = BETTER if (test.difference < 0) == (metric == "ter") else WORSE
    return Cell(text, float(text), number(mean.deviation, metric), "", mark, published)


def interval_cell(results: Results, condition: Condition, metric: str) -> Cell:
    cell, mean = score_cell(results, condition, metric), results.mean(condition, metric)
    if mean and not math.isnan(mean.low):
        cell.interval = f"{number(mean.low)}\N{EN DASH}{number(mean.high)}"
    return cell
