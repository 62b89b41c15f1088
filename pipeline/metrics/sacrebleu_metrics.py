"""BLEU, TER and chrF. sacrebleu counts; the formulas are restated on arrays for resampling."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sacrebleu.metrics import base, bleu, chrf, lib_ter, ter

from simmt.common.moses import without_region
from simmt.common.scripts import UNSPACED
from simmt.pipeline.metrics.metric import Floats, Metric, ratio

LONG_WORDS = 50  # under so many, NumPy's rows cost more than sacrebleu's own


class SacrebleuMetric(Metric):
    def __init__(self, scorer: base.Metric) -> None:
        self._scorer = scorer
        self._count("", "")  # sacrebleu has no signature until it has counted references
        super().__init__(scorer.get_signature().format())

    def _count(self, hypothesis: str, *references: str) -> Sequence[float]:
        streams = [[reference] for reference in references]
        # Private, but what sacrebleu's own significance tests call; nothing public gives chrF's.
        return tuple(self._scorer._extract_corpus_statistics([hypothesis], streams)[0])


class Bleu(SacrebleuMetric):
    """Statistics: the two lengths, matched 1- to 4-grams, then all the hypothesis' n-grams."""

    name = "bleu"
    width = 10

    def __init__(self, raw_lang: str | None = None) -> None:
        """With `raw_lang`, lines are raw text in that language, which sacrebleu tokenises."""
        tokenize = "none"
        if raw_lang:
            # sacreBLEU's choice for Japanese needs MeCab, and it has none for the rest of these.
            lang = without_region(raw_lang)
            tokenize = "zh" if lang == "zh" else "char" if lang in UNSPACED else "13a"
        super().__init__(bleu.BLEU(tokenize=tokenize, force=True))

    def from_totals(self, totals: Floats) -> Floats:
        hypothesis_length, reference_length = totals[..., 0], totals[..., 1]
        matched, ngrams = totals[..., 2:6], totals[..., 6:]
        # Exponential smoothing: the orders with no match count 1/2, 1/4, ... of one.
        unmatched = matched == 0
        smoothed = np.where(unmatched, 1 / (1 << unmatched.cumsum(axis=-1)), matched)
        precision = ratio(smoothed, ngrams).prod(axis=-1) ** 0.25
        brevity = np.exp(np.minimum(0, 1 - ratio(reference_length, hypothesis_length)))
        return np.where(unmatched.all(axis=-1), 0.0, 100 * brevity * precision)


class Ter(SacrebleuMetric):
    """Statistics: edits and reference length. Many edits can take it past 100."""

    name = "ter"
    width = 2

    def __init__(self) -> None:
        super().__init__(QuickTER())

    def from_totals(self, totals: Floats) -> Floats:
        edits, reference_length = totals[..., 0], totals[..., 1]
        return 100 * np.where(reference_length > 0, ratio(edits, reference_length), edits > 0)


class Chrf(SacrebleuMetric):
    """Statistics: hypothesis, reference and matched character n-grams, for each n up to 6."""

    name = "chrf"
    width = 18

    def __init__(self) -> None:
        super().__init__(chrf.CHRF())

    def from_totals(self, totals: Floats) -> Floats:
        hypothesis, reference, matched = totals[..., 0::3], totals[..., 1::3], totals[..., 2::3]
        orders = ((hypothesis > 0) & (reference > 0)).sum(axis=-1, dtype=np.float64)
        precision = ratio(ratio(matched, hypothesis).sum(axis=-1), orders)
        recall = ratio(ratio(matched, reference).sum(axis=-1), orders)
        # F with beta = 2.
        return 100 * ratio(5 * precision * recall, 4 * precision + recall)


class QuickTER(ter.TER):
    """sacrebleu's TER, with quicker edit distances. The scores are the same."""

    def _compute_segment_statistics(
        self, hypothesis: str, ref_kwargs: dict[str, Any]
    ) -> list[float]:
        words, references = hypothesis.split(), ref_kwargs["ref_words"]
        edits = min(count_edits(words, reference) for reference in references)
        return [edits, sum(map(len, references)) / len(references)]


def count_edits(words: list[str], reference: list[str]) -> int:
    # sacrebleu looks only near the diagonal. In short lines, no cheapest path strays from there.
    fewer, more = sorted(map(len, (words, reference)))
    is_short = 2 * more - fewer < 2 * (lib_ter._BEAM_WIDTH - 1)
    if not reference or not (is_short or len(words) > LONG_WORDS):
        return lib_ter.translation_edit_rate(words, reference)[0]
    shifts = tried = 0
    while True:
        distances = (BitDistances if is_short else ShiftedDistances)(words, reference)
        gain, shifted, tried = lib_ter._shift(words, reference, distances, tried)
        if gain <= 0 or tried >= lib_ter._MAX_SHIFT_CANDIDATES:
            return shifts + distances.unshifted[0]
        words, shifts = shifted, shifts + 1


class BitDistances:
    """Stands in for sacrebleu's `BeamEditDistance` on short lines.

    A row of Levenshtein's table is two numbers, whose bits say where it rises and where it falls
    (Myers 1999).
    """

    def __init__(self, words: list[str], reference: list[str]) -> None:
        self.words, self.all_bits = words, (1 << len(reference)) - 1
        self.places = dict.fromkeys(words + reference, 0)
        for place, word in enumerate(reference):
            self.places[word] |= 1 << place
        rows = self._rows(words)

        def cell(row: int, column: int) -> int:
            (rises, falls), before = rows[row], (1 << column) - 1
            return row + (rises & before).bit_count() - (falls & before).bit_count()

        row, column, edits = len(words), len(reference), ""
        distance = left = cell(row, column)
        while row and column:  # ties go as in sacrebleu
            differs = words[row - 1] != reference[column - 1]
            if cell(row - 1, column - 1) + differs == left:
                row, column, edit = row - 1, column - 1, "s" if differs else " "
            elif cell(row - 1, column) + 1 == left:
                row, edit = row - 1, "d"
            else:
                column, edit = column - 1, "i"
            left, edits = left - (edit != " "), edit + edits
        self.unshifted = distance, "d" * row + "i" * column + edits

    def __call__(self, shifted: list[str]) -> tuple[int, str]:
        """The distance, and the edits themselves, which are read only for the unshifted words."""
        if shifted == self.words:
            return self.unshifted
        rises, falls = self._rows(shifted)[-1]
        return len(shifted) + rises.bit_count() - falls.bit_count(), ""

    def _rows(self, words: list[str]) -> list[tuple[int, int]]:
        rows = [(rises := self.all_bits, falls := 0)]
        for word in words:
            equal = self.places[word] | falls
            level = ((equal & rises) + rises ^ rises) | equal  # with the cell up and to the left
            grows, shrinks = (falls | ~(level | rises)) << 1 | 1, (level & rises) << 1
            rises = (shrinks | ~(level | grows)) & self.all_bits
            rows.append((rises, falls := level & grows & self.all_bits))
        return rows


class ShiftedDistances:
    """The same for a long line. sacrebleu fills its table again for each shift, but a shift changes
    only a few rows. So just those are filled here, between tables that run from both ends.
    """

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
