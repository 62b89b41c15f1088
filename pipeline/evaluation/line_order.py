"""Noticing translations that are not in the order of their reference."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from simmt.common.console import notice

SAMPLE_LINES = 1000
CLOSE = 0.6  # a cosine that different sentences seldom reach
CHANCE = 0.03  # the share of lines that unrelated captions misplace


def misplaced_lines(lines: Sequence[str], references: Sequence[str]) -> dict[int, int]:
    """Lines that are close to another line's reference and far from their own, with that line.

    Closeness is the cosine between sets of words, in which rare words weigh most.
    """
    holders = defaultdict(list)
    for row, reference in enumerate(references):
        for word in set(reference.lower().split()):
            holders[word].append(row)
    rows_with = {word: np.array(rows) for word, rows in holders.items()}

    def weight(word: str) -> float:
        return float(np.log((len(references) + 1) / len(rows_with.get(word, [0]))) ** 2)

    sizes = np.full(len(references), 1e-9)
    for word, rows in rows_with.items():
        sizes[rows] += weight(word)
    found: dict[int, int] = {}  # by reference, since a poor system says the same thing many times
    for row in range(0, len(lines), _stride(lines)):
        words, shared = sorted(set(lines[row].lower().split())), np.zeros(len(references))
        for word in filter(rows_with.__contains__, words):
            shared[rows_with[word]] += weight(word)
        cosines = shared / np.sqrt(sizes * (sum(map(weight, words)) or 1))
        if cosines.max() > max(CLOSE, 3 * cosines[row]):
            found.setdefault(int(cosines.argmax()), row)
    return {row: other for other, row in found.items()}


def _stride(lines: Sequence[str]) -> int:
    return max(1, len(lines) // SAMPLE_LINES)


def check_order(lines: Sequence[str], references: Sequence[str], path: Path) -> None:
    misplaced = misplaced_lines(lines, references)
    if len(misplaced) > max(1, CHANCE * len(lines) / _stride(lines)):
        row, other = next(iter(misplaced.items()))
        notice(
            f"{path} seems to be in another order than its reference: line {row + 1} is much more "
            f"like the reference's line {other + 1} than its own, and so are others. "
            "If lines were sorted, lost or added, the scores are too low. Restore their order."
        )
