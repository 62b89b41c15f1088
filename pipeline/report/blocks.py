"""Systems as the blocks of a table, with those that must not compete kept apart."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from simmt.pipeline.evaluation.outputs import Condition
from simmt.pipeline.report.results import Results, System
from simmt.pipeline.report.table import UNCONSTRAINED, Block, Cell, Row, Table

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
