"""Scores as the cells of tables."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from simmt.pipeline.report.results import Comparison, Results, System
from simmt.pipeline.report.table import BETTER, UNCONSTRAINED, WORSE, Block, Cell, Row, Table
from simmt.pipeline.systems.outputs import Condition

# Systems as the blocks of a table, with those that must not compete kept apart.

YARDSTICKS = "yardsticks"


def system_blocks(
    results: Results, policy: str, systems: Iterable[System], row: Callable[[System], Row]
) -> list[Block]:
    """Those that compete, and then the yardsticks."""
    label = "" if results.describes else policy  # a describer has nothing to wait for
    rows = {system: row(system) for system in systems}
    competing = [each for system, each in rows.items() if system not in results.yardsticks]
    apart = [replace(rows[system], aside=True) for system in rows if system in results.yardsticks]
    return [Block(label, competing), Block(label, apart, YARDSTICKS)]


def policy_blocks(
    results: Results,
    lang: str,
    split: str,
    cells: Callable[[Condition], list[Cell]],
    systems: Sequence[System] | None = None,
) -> list[Block]:
    """The same under each policy. Without `systems`, of all that translate the whole source."""

    def under(policy: str) -> list[Block]:
        return system_blocks(
            results,
            policy,
            results.with_yardsticks if systems is None else systems,
            lambda system: Row(results.label(system), cells(system.at(lang, split, policy))),
        )

    return [block for policy in results.policies for block in under(policy)]


def unconstrained_apart(table: Table) -> Table:
    """The published systems are constrained, so only constrained ones stand beside them."""
    if not (table.quotes_paper and any(row.is_unconstrained for row in table.rows)):
        return table
    blocks = []
    for block in table.blocks:
        constrained, unconstrained = [], []
        for row in block.rows:
            own = replace(row, cells=[replace(cell, best=False) for cell in row.cells])
            if row.is_unconstrained:
                label = f"{row.label.replace(UNCONSTRAINED, '')}, as published"
                quoted = [Cell(published=cell.published) for cell in row.cells]
                constrained.append(Row(label, quoted, aside=True))
                own.cells = [replace(cell, published="") for cell in own.cells]
                unconstrained.append(own)
            else:
                constrained.append(own)
        blocks.append(replace(block, rows=constrained).embolden())
        blocks.append(Block(block.label, unconstrained, "unconstrained").embolden())
    note = "The published systems are constrained, so unconstrained ones have blocks of their own."
    return replace(table, blocks=blocks, notes=[*table.notes, note])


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
