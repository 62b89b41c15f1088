"""BLEU, TER and chrF. sacrebleu counts; the formulas are restated on arrays for resampling."""

from collections.abc import Sequence

import numpy as np
from sacrebleu.metrics import base, bleu, chrf

from simmt.pipeline.metrics.quality.long_ter import LongLineTER
from simmt.pipeline.metrics.quality.metric import Floats, Metric, ratio


class SacrebleuMetric(Metric):
    def __init__(self, scorer: base.Metric) -> None:
        self._scorer = scorer
        super().__init__("")
        self._count("", "")

    def _count(self, hypothesis: str, *references: str) -> Sequence[float]:
        scorer, streams = self._scorer, [[reference] for reference in references]
        # Private, but what sacrebleu's own significance tests call; nothing public gives chrF's.
        statistics = scorer._extract_corpus_statistics([hypothesis], streams)[0]
        if not self.signature.startswith(f"nrefs:{len(references)}|"):
            self.signature = scorer.get_signature().format()
        return tuple(statistics)


class Bleu(SacrebleuMetric):
    """Statistics: the two lengths, matched 1- to 4-grams, then all the hypothesis' n-grams."""

    name = "bleu"
    higher_is_better = True
    width = 10

    def __init__(self, tokenize: str = "none") -> None:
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
    higher_is_better = False
    width = 2

    def __init__(self) -> None:
        super().__init__(LongLineTER())

    def from_totals(self, totals: Floats) -> Floats:
        edits, reference_length = totals[..., 0], totals[..., 1]
        return 100 * np.where(reference_length > 0, ratio(edits, reference_length), edits > 0)


class Chrf(SacrebleuMetric):
    """Statistics: hypothesis, reference and matched character n-grams, for each n up to 6."""

    name = "chrf"
    higher_is_better = True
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
