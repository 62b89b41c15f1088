"""sacrebleu's TER, made quick on long lines. The scores are the same.

For each shift that it tries, sacrebleu fills the table of edit distances again. But a shift changes
only a few rows, so here just those are filled, between tables that run from the two ends.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from sacrebleu.metrics import lib_ter, ter

from simmt.pipeline.metrics.quality.metric import Floats

LONG_WORDS = 50  # sacrebleu's plain Python is quick enough up to here


class LongLineTER(ter.TER):
    def _compute_segment_statistics(
        self, hypothesis: str, ref_kwargs: dict[str, Any]
    ) -> list[float]:
        words, references = hypothesis.split(), ref_kwargs["ref_words"]
        if len(words) <= LONG_WORDS:
            return super()._compute_segment_statistics(hypothesis, ref_kwargs)
        edits = min(count_edits(words, reference) for reference in references)
        return [edits, sum(map(len, references)) / len(references)]


def count_edits(words: list[str], reference: list[str]) -> int:
    shifts = tried = 0
    while True:
        distances = ShiftedDistances(words, reference)
        gain, shifted, tried = lib_ter._shift(words, reference, distances, tried)
        if gain <= 0 or tried >= lib_ter._MAX_SHIFT_CANDIDATES:
            return shifts + distances.unshifted[0]
        words, shifts = shifted, shifts + 1


class ShiftedDistances:
    """Stands in for sacrebleu's `BeamEditDistance`, for `words` and for shifts of them."""

    def __init__(self, words: list[str], reference: list[str]) -> None:
        self.words = words
        self.unshifted = lib_ter.BeamEditDistance(reference)(words)
        self.differs = {word: np.array(reference, dtype=object) != word for word in set(words)}
        self.columns = np.arange(len(reference) + 1.0)
        self.barred = _outside_beam(len(words), len(reference))
        self.from_start = self._rows(self.columns, words, self.barred[1:], 1)
        last = self.columns + self.barred[-1, ::-1]
        self.from_end = self._rows(last, reversed(words), self.barred[-2::-1], -1)[::-1]

    def __call__(self, shifted: list[str]) -> tuple[int, str]:
        """The distance, and the edits themselves, which are read only for the unshifted words."""
        changed = [place for place, word in enumerate(shifted) if word != self.words[place]]
        if not changed:
            return self.unshifted
        start, end = changed[0], changed[-1] + 1
        rows = self._rows(self.from_start[start], shifted[start:end], self.barred[start + 1 :], 1)
        return int((rows[-1] + self.from_end[end][::-1]).min()), ""

    def _rows(
        self, first: Floats, words: Iterable[str], barred: Floats, direction: int
    ) -> list[Floats]:
        """Levenshtein's table from `first` on. With a `direction` of -1, columns are mirrored."""
        rows = [first]
        for word, bar in zip(words, barred[:, ::direction], strict=False):
            row = rows[-1] + 1
            np.minimum(row[1:], rows[-1][:-1] + self.differs[word][::direction], out=row[1:])
            rows.append(np.minimum.accumulate(row + bar - self.columns) + self.columns + bar)
        return rows


def _outside_beam(words: int, reference_words: int) -> Floats:
    """Infinity in the cells that sacrebleu leaves out, far from the diagonal, and 0 in the rest."""
    slope, width = reference_words / words, lib_ter._BEAM_WIDTH
    width += math.ceil(slope / 2) if slope / 2 > width else 0
    offsets = np.arange(reference_words + 1) - np.floor(np.arange(words + 1) * slope)[:, None]
    inside = (-width <= offsets) & (offsets < width)
    inside[0] = True
    return np.where(inside, 0, np.inf)
