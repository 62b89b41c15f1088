"""Scores as the cells of tables, and the table that has a row for each system on one split."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from simmt.pipeline.report.results import Comparison, Results
from simmt.pipeline.report.table import BETTER, WORSE, Block, Cell, Column, Row, Scored, Table
from simmt.pipeline.systems.outputs import Condition, SystemKey

YARDSTICKS = "yardsticks"  # the group of their blocks


def number(value: float, decimals: int = 1) -> str:
    return "" if math.isnan(value) else f"{value:z.{decimals}f}"


def signed(value: float, decimals: int = 1) -> str:
    return f"{value:+z.{decimals}f}"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_cell(test: Comparison | None, is_bold: bool = True) -> Cell:
    return Cell(p_value(test.p), best=is_bold and test.significant) if test else Cell()


def scored(condition: Condition, metric: str) -> Scored:
    return Scored(condition.lang, condition.split, metric)


def change_cells(results: Results, condition: Condition, metric: str, against: str) -> list[Cell]:
    test = results.test(condition, metric, against)
    change = signed(test.difference) if test else ""
    return [Cell(change, scored=scored(condition, metric)), p_cell(test)]


def score_cell(results: Results, condition: Condition, metric: str, published: str = "") -> Cell:
    """The mean over seeds, marked if it differs from the baseline's."""
    if (mean := results.mean(condition, metric)) is None:
        return Cell(published=published)
    info = results.info(metric, condition.lang)
    text, deviation = number(mean.value, info.decimals), number(mean.deviation, info.decimals)
    merit = -float(text) if info.lower_is_better else float(text)
    cell = Cell(text, merit, deviation, published=published, scored=scored(condition, metric))
    if (test := results.test(condition, metric, "baseline")) and test.significant:
        cell.mark = BETTER if (test.difference < 0) == info.lower_is_better else WORSE
    return cell


def interval_cell(results: Results, condition: Condition, metric: str) -> Cell:
    cell, mean = score_cell(results, condition, metric), results.mean(condition, metric)
    if mean and not math.isnan(mean.low):
        decimals = results.info(metric, condition.lang).decimals
        low, high = number(mean.low, decimals), number(mean.high, decimals)
        # A dash cannot be told from a minus.
        cell.interval = f"{low} to {high}" if low.startswith("-") else f"{low}\N{EN DASH}{high}"
    return cell


def system_row(results: Results, system: SystemKey, cells: list[Cell], label: str = "") -> Row:
    is_unconstrained = system in results.unconstrained
    return Row(label or results.label(system), cells, is_unconstrained=is_unconstrained)


def system_blocks(results: Results, policy: str, rows: dict[SystemKey, Row]) -> list[Block]:
    """Those that compete, and then the yardsticks."""
    label = "" if results.describes else policy  # a describer has nothing to wait for
    competing = [row for system, row in rows.items() if system not in results.yardsticks]
    apart = [replace(rows[system], aside=True) for system in rows if system in results.yardsticks]
    return [Block(label, competing), Block(label, apart, YARDSTICKS)]


class Columns(NamedTuple):
    """Some columns of one group, and the making of a system's cells in them."""

    group: str
    headings: Sequence[str]
    cells: Callable[[Condition], list[Cell]]


@dataclass(frozen=True)
class View:
    """The results on one split of one language."""

    results: Results
    lang: str
    split: str

    @property
    def title(self) -> str:
        return f"{self.results.pair(self.lang)}, {self.split}"

    @property
    def part_scored(self) -> str:
        return self.results.part_scored(self.lang, self.split)

    @property
    def sentences(self) -> str:
        """Their number, in words that say if they are not the whole split."""
        return self.part_scored or self.results.counted(self.lang, self.split)

    def heading(self, metric: str) -> str:
        return self.results.heading(metric, self.lang)

    def scores(self, metrics: Sequence[str], group: str = "", intervals: bool = True) -> Columns:
        cell = interval_cell if intervals else score_cell
        headings = [*map(self.heading, metrics)]
        return Columns(group, headings, lambda at: [cell(self.results, at, m) for m in metrics])

    def means(
        self, systems: Iterable[SystemKey], policy: str, metric: str
    ) -> dict[SystemKey, float]:
        found = {s: self.results.mean(s.at(self.lang, self.split, policy), metric) for s in systems}
        return {system: mean.value for system, mean in found.items() if mean}

    def ranked(self, systems: Iterable[SystemKey], policy: str) -> list[SystemKey]:
        """Those that have a score, best first."""
        means = self.means(systems, policy, self.results.main_metric(self.lang))
        return sorted(means, key=lambda system: -means[system])

    def row(self, columns: Sequence[Columns], system: SystemKey, policy: str) -> Row:
        at = system.at(self.lang, self.split, policy)
        return system_row(self.results, system, [c for each in columns for c in each.cells(at)])

    def blocks(
        self, columns: Sequence[Columns], systems: Sequence[SystemKey] | None = None
    ) -> list[Block]:
        """Under each policy. Without `systems`, of all that translate the whole source."""
        blocks = []
        systems = self.results.with_yardsticks if systems is None else systems
        for policy in self.results.policies:
            rows = {system: self.row(columns, system, policy) for system in systems}
            blocks += system_blocks(self.results, policy, rows)
        return blocks

    def ranked_blocks(self, columns: Sequence[Columns], policy: str) -> list[Block]:
        """In order of merit. Whatever a test cannot tell from the first is a winner too."""
        results, main = self.results, self.results.main_metric(self.lang)
        rows = {}
        for system in self.ranked(results.with_yardsticks, policy):
            test = results.test(system.at(self.lang, self.split, policy), main, "best")
            is_winner = bool(test and not test.significant)
            rows[system] = replace(self.row(columns, system, policy), winner=is_winner)
        return system_blocks(results, policy, rows)

    def table(
        self,
        name: str,
        title: str,
        caption: str,
        columns: Sequence[Columns],
        blocks: list[Block] | None = None,
        remedy: str = "",
    ) -> Table:
        """By default, of every system under each policy. `remedy` shows if the table is empty."""
        table = Table(
            f"{name}-{self.lang}-{self.split}",
            f"{title} on {self.title}",
            caption,
            [Column(each.group, heading) for each in columns for heading in each.headings],
            self.blocks(columns) if blocks is None else blocks,
        )
        table.remedy = "" if table.blocks else remedy
        return table
