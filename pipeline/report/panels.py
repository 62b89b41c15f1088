"""A table that is too wide for paper, cut into panels that each repeat the rows' labels.

Widths are estimates, counted in digits.
"""

from dataclasses import replace
from itertools import groupby

from simmt.pipeline.report.table import Table

GAP = 2  # between columns
LONGEST_LABEL, LONGEST_HEADING = 24, 8  # longer ones are wrapped


def text_width(text: str) -> int:
    return len(text) + (sum(each.isupper() or each in "mw%→<" for each in text) + 1) // 2


def label_width(table: Table) -> int:
    labels = [table.stub, *(row.heading for row in table.rows)]
    words = (word for label in labels for word in label.split())
    return max(min(LONGEST_LABEL, max(map(text_width, labels))), *map(text_width, words))


def column_widths(table: Table) -> list[int]:
    widths = []
    for index, column in enumerate(table.columns):
        sharing = sum(other.group == column.group for other in table.columns)
        cells = [row.cells[index] for row in table.rows]
        texts = [cell.text + cell.mark + cell.spread.replace(" ", "") for cell in cells]
        texts += [detail for cell in cells for detail in cell.details]
        texts += [column.heading[:LONGEST_HEADING], *column.heading.split()]
        of_group = [text_width(word) // sharing for word in column.group.split()]
        widths.append(max(*map(text_width, texts), *of_group, 1))
    return widths


def table_width(table: Table) -> int:
    return label_width(table) + sum(GAP + width for width in column_widths(table))


def panels(table: Table, width: int) -> list[Table]:
    """As few as fit `width`, about equally wide. A group of columns is only cut if it must be."""
    widths = [GAP + each for each in column_widths(table)]
    room = width - label_width(table)
    if sum(widths) <= room or not table.blocks:
        return [table]
    units: list[list[int]] = []
    for name, group in groupby(range(len(widths)), lambda index: table.columns[index].group):
        columns = list(group)
        stays_whole = name and sum(widths[index] for index in columns) <= room
        units += [columns] if stays_whole else [[index] for index in columns]

    def packed(limit: int) -> list[list[int]]:
        parts = [units[0]]
        for unit in units[1:]:
            fits = sum(widths[index] for index in parts[-1] + unit) <= limit
            parts.append(parts.pop() + unit if fits else unit)
        return parts

    # Of the limits that need the fewest panels, the lowest evens them out.
    parts = min(map(packed, range(room + 1)), key=len)
    return [panel for part in parts if (panel := _with_columns(table, part)).blocks]


def _with_columns(table: Table, kept: list[int]) -> Table:
    blocks = [
        replace(block, rows=[replace(r, cells=[r.cells[i] for i in kept]) for r in block.rows])
        for block in table.blocks
    ]
    return replace(table, columns=[table.columns[index] for index in kept], blocks=blocks)
