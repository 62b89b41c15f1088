"""Adaptive policies, against what wait-k scores at the same latency."""

from collections import defaultdict
from dataclasses import fields
from typing import NamedTuple

import numpy as np

from simmt.model.policies import built_in_policy
from simmt.pipeline.metrics import METRICS, Family, names_of
from simmt.pipeline.report.cells import Columns, View, number, signed
from simmt.pipeline.report.figures import Axis, Chart, Line, Point, Series, side_by_side
from simmt.pipeline.report.results import FULL
from simmt.pipeline.report.table import Block, Cell, Table
from simmt.pipeline.systems.outputs import Condition, SystemKey

WAIT_K = "wait-K"  # the family of plain wait-k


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


def _curves(view: View, system: SystemKey) -> dict[str, list[Trade]]:
    results, curves = view.results, defaultdict(list)
    for policy in results.policies:
        at = system.at(view.lang, view.split, policy)
        lag, bleu = results.mean(at, "al"), results.mean(at, "bleu")
        if lag and bleu and policy != FULL:
            curves[family(policy)].append(Trade(lag.value, bleu.value, policy))
    return dict(curves)


def wait_k_at(lag: float, wait_k: list[Trade]) -> float | None:
    """BLEU on the straight line between the two nearest k. Beyond them nothing is known."""
    if not wait_k or not min(wait_k).lag <= lag <= max(wait_k).lag:
        return None
    lags, scores, _ = zip(*sorted(wait_k), strict=True)
    return float(np.interp(lag, lags, scores))


def adaptive_table(view: View) -> Table:
    results = view.results
    scored = (
        metric
        for metric in names_of(Family.FAITHFULNESS)
        if any(view.means(results.systems, policy, metric) for policy in results.adaptive_policies)
    )

    def against_wait_k(at: Condition) -> list[Cell]:
        curves = _curves(view, at.system_key)
        own = next(trade for trade in curves[family(at.policy)] if trade.policy == at.policy)
        if (fixed := wait_k_at(own.lag, curves.get(WAIT_K, []))) is None:
            return [Cell(), Cell()]
        return [Cell(number(fixed)), Cell(signed(own.bleu - fixed))]

    columns = [
        view.scores(("al", "length_ratio", "bleu"), intervals=False),
        Columns("", ("Wait-k at this AL", "Gain"), against_wait_k),
        view.scores([*scored]),
    ]
    rows = defaultdict(list)
    for system in results.systems:
        for name, curve in _curves(view, system).items():
            for trade in curve if name != WAIT_K else ():
                rows[trade.policy].append(view.row(columns, system, trade.policy))
    return view.table(
        "adaptive",
        "Adaptive policies",
        "Wait-k's BLEU at the same average lagging is read off the line between the two nearest k.",
        columns,
        [Block(policy, each) for policy, each in rows.items()],
        remedy="In params.yaml, add one such as `wait-1-to-2-65` to evaluate.policies.",
    )


def adaptive_charts(view: View) -> list[Chart]:
    """One for each system."""
    results = view.results
    families = [*dict.fromkeys([WAIT_K, *map(family, results.adaptive_policies)])]
    curves = {system: _curves(view, system) for system in results.systems}
    curves = {system: each for system, each in curves.items() if each.keys() - {WAIT_K}}
    trades = (trade for each in curves.values() for curve in each.values() for trade in curve)
    axis = Axis.covering([trade.lag for trade in trades])

    def line(name: str, curve: list[Trade]) -> Line:
        points = [
            Point(
                lag, bleu, f"{policy}: {number(bleu)} at AL {number(lag, METRICS['al'].decimals)}"
            )
            for lag, bleu, policy in curve
        ]
        return Line(Series(families.index(name), name, is_dashed=name == WAIT_K), points)

    return side_by_side(
        Chart(
            f"BLEU of {results.label(system)}",
            "Average lagging, words",
            axis,
            [line(*curve) for curve in each.items()],
        )
        for system, each in curves.items()
    )
