"""Adaptive policies, against what wait-k scores at the same latency."""

from collections import defaultdict
from dataclasses import fields
from typing import NamedTuple

import numpy as np

from simmt.model.policies import built_in_policy
from simmt.pipeline.report.cells import interval_cell, number, score_cell, signed
from simmt.pipeline.report.figures import Axis, Chart, Line, Point, Series
from simmt.pipeline.report.results import FULL, Results, System
from simmt.pipeline.report.split_tables import HEADINGS
from simmt.pipeline.report.table import Block, Cell, Column, Row, Table


class Trade(NamedTuple):
    """Of latency for quality."""

    lag: float
    bleu: float
    policy: str


def family(policy: str) -> str:
    """The policy's name with a letter for its last number, which a curve varies."""
    built_in = built_in_policy(policy)
    if built_in is None:
        return policy
    letter = fields(built_in)[-1].name[0].upper()  # of k, start or percent
    return f"{policy.rpartition('-')[0]}-{letter}"


def _curves(results: Results, system: System, lang: str, split: str) -> dict[str, list[Trade]]:
    curves = defaultdict(list)
    for policy in dict.fromkeys([*results.policies, *results.adaptive_policies]):
        lag, bleu = (results.mean(system.at(lang, split, policy), name) for name in ("al", "bleu"))
        if lag and bleu and policy != FULL:
            curves[family(policy)].append(Trade(lag.value, bleu.value, policy))
    return dict(curves)


def wait_k_at(lag: float, wait_k: list[Trade]) -> float | None:
    """BLEU on the straight line between the two nearest k. Beyond them nothing is known."""
    if not wait_k or not min(wait_k).lag <= lag <= max(wait_k).lag:
        return None
    lags, scores, _ = zip(*sorted(wait_k), strict=True)
    return float(np.interp(lag, lags, scores))


def adaptive_table(results: Results, lang: str, split: str) -> Table:
    scored = [s.at(lang, split, p) for s in results.systems for p in results.adaptive_policies]
    further = [metric for metric in HEADINGS if any(results.mean(at, metric) for at in scored)]
    headings = ["AL", "Length ratio", "BLEU", "Wait-k at this AL", "Gain"]
    rows = defaultdict(list)
    for system in results.systems:
        curves = _curves(results, system, lang, split)
        wait_k = curves.pop("wait-K", [])
        for lag, bleu, policy in (trade for curve in curves.values() for trade in curve):
            condition = system.at(lang, split, policy)
            cells = [score_cell(results, condition, m) for m in ("al", "length_ratio", "bleu")]
            if (fixed := wait_k_at(lag, wait_k)) is None:
                cells += [Cell(), Cell()]
            else:
                cells += [Cell(number(fixed)), Cell(signed(bleu - fixed))]
            cells += [interval_cell(results, condition, metric) for metric in further]
            rows[policy].append(Row(results.label(system), cells))
    return Table(
        f"adaptive-{lang}-{split}",
        f"Adaptive policies on {results.pair(lang)}, {split}",
        "Wait-k's BLEU at the same average lagging is read off the line between the two nearest k.",
        [Column("", name) for name in (*headings, *(HEADINGS[metric] for metric in further))],
        [Block(policy, each) for policy, each in rows.items()],
    ).or_remedy("In params.yaml, add one such as `wait-1-to-2-65` to evaluate.policies.")


def adaptive_charts(results: Results, lang: str, split: str) -> list[Chart]:
    """One for each system."""
    families = [*dict.fromkeys(["wait-K", *map(family, results.adaptive_policies)])]
    curves = {system: _curves(results, system, lang, split) for system in results.systems}
    curves = {system: each for system, each in curves.items() if each.keys() - {"wait-K"}}
    trades = (trade for each in curves.values() for curve in each.values() for trade in curve)
    axis = Axis.covering([trade.lag for trade in trades])

    def line(name: str, curve: list[Trade]) -> Line:
        points = [
            Point(lag, bleu, f"{policy}: {number(bleu)} at AL {number(lag, 'al')}")
            for lag, bleu, policy in curve
        ]
        return Line(Series(families.index(name), name, is_dashed=name == "wait-K"), points)

    return [
        Chart(
            f"BLEU of {results.label(system)}",
            "Average lagging, words",
            axis,
            [line(*curve) for curve in each.items()],
        )
        for system, each in curves.items()
    ]
