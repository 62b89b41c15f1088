"""CIDEr-D (Vedantam et al., 2015), which scores a description by its agreement with several."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from simmt.pipeline.metrics.metric import Floats, Metric, ratio

ORDER = 4
SIGMA = 6.0  # of the penalty for a difference in length
SCALE = 1000  # the definition's factor of 10, and then in percent, as papers print it

Ngram = tuple[str, ...]


class Vector(NamedTuple):
    weights: dict[Ngram, float]
    norms: list[float]  # for each length of n-gram
    bigrams: int  # pycocoevalcap's measure of length


class Cider(Metric):
    """100 times pycocoevalcap's value, so from 0 to 1,000. Statistics: a sentence's score, and 1.

    An n-gram weighs more the fewer pictures have it in their references. So a sentence's score
    depends on all the references of a call: give `statistics` a whole split, never a batch.
    """

    name = "cider"
    width = 2

    def __init__(self, raw_lang: str | None = None) -> None:
        signature = f"nrefs:1|variant:D|order:{ORDER}|sigma:{SIGMA:g}|df:corpus|scale:100"
        super().__init__(signature, raw_lang)
        self._references: list[tuple[str, ...]] = []
        self._rarities: dict[Ngram, float] = {}
        self._unseen_rarity = 0.0
        self._reference_vector = lru_cache(None)(self._vector)

    def statistics(self, hypotheses: Sequence[str], *references: Sequence[str]) -> Floats:
        # Unequal lengths are reported by the base class.
        if (by_picture := [*zip(*references, strict=False)]) != self._references:
            self._weigh_ngrams(by_picture)
        return super().statistics(hypotheses, *references)

    def from_totals(self, totals: Floats) -> Floats:
        return ratio(totals[..., 0], totals[..., 1])

    def _count(self, hypothesis: str, *references: str) -> Sequence[float]:
        if not any(references):
            return 0, 0
        ours = self._vector(hypothesis)
        return SCALE * fmean(_similarity(ours, self._reference_vector(r)) for r in references), 1

    def _weigh_ngrams(self, by_picture: list[tuple[str, ...]]) -> None:
        pictures_with: Counter[Ngram] = Counter()
        for lines in by_picture:
            pictures_with.update({n for line in lines for n in _ngrams(self._prepared(line))})
        self._references, self._unseen_rarity = by_picture, math.log(len(by_picture) or 1)
        self._rarities = {n: self._unseen_rarity - math.log(c) for n, c in pictures_with.items()}
        self._remembered.cache_clear()
        self._reference_vector.cache_clear()

    def _vector(self, line: str) -> Vector:
        weights, squares = {}, [0.0] * ORDER
        for ngram, count in _ngrams(line).items():
            weights[ngram] = count * self._rarities.get(ngram, self._unseen_rarity)
            squares[len(ngram) - 1] += weights[ngram] ** 2
        return Vector(weights, [*map(math.sqrt, squares)], max(len(line.split()) - 1, 0))


def _ngrams(line: str) -> Counter[Ngram]:
    words = tuple(line.split())
    return Counter(words[i : i + n] for n in range(1, ORDER + 1) for i in range(len(words) - n + 1))


def _similarity(ours: Vector, theirs: Vector) -> float:
    """The mean cosine over the lengths of n-gram. Repeating an n-gram too often earns nothing."""
    cosines = 0.0
    for ngram, weight in ours.weights.items():
        if other := theirs.weights.get(ngram):
            norms = ours.norms[len(ngram) - 1] * theirs.norms[len(ngram) - 1]
            cosines += min(weight, other) * other / norms
    return cosines / ORDER * math.exp(-((ours.bigrams - theirs.bigrams) ** 2) / (2 * SIGMA**2))
