"""Candidate translations with their feature scores, and the choice among them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmt.common.errors import InputError
from simmt.pipeline.metrics.quality.metric import Floats, Metric

Indices = NDArray[np.intp]


class Candidate(NamedTuple):
    text: str  # tokens, with a space between them
    features: tuple[float, ...]
    total: float  # the score that the system which proposed it gave it


@dataclass(frozen=True)
class NBestLists:
    """For each sentence, at least one candidate. The first is the proposing system's own choice.

    Arrays are [sentences, longest list, ...]. A shorter list is filled up with its last candidate,
    which changes no choice, since the earliest candidate wins a tie.
    """

    feature_names: tuple[str, ...]
    candidates: Sequence[Sequence[Candidate]]

    def __post_init__(self) -> None:
        names = self.feature_names
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(f"Two features are called {twice}. Rename one of them.")
        if not self.candidates:
            raise InputError("The n-best lists have no sentences. Give some.")
        for number, candidates in enumerate(self.candidates, start=1):
            rows = [each.features for each in candidates]
            if {*map(len, rows)} != {len(names)} or not np.isfinite(rows).all():
                raise InputError(
                    f"Sentence {number} needs at least one candidate, and each candidate needs a "
                    f"finite score for each of the {len(names)} features. Check what scored them."
                )

    def __len__(self) -> int:
        return len(self.candidates)

    def texts(self, ranks: Iterable[int] | None = None) -> list[str]:
        """The candidate of the given rank for each sentence, or else the first."""
        ranks = [0] * len(self) if ranks is None else ranks
        return [each[rank].text for each, rank in zip(self.candidates, ranks, strict=True)]

    def rerank(self, weights: ArrayLike) -> list[str]:
        """Each sentence's candidate with the highest weighted sum of features."""
        return self.texts(model_scores(self.features(), self.checked(weights)).argmax(axis=1))

    def checked(self, weights: ArrayLike) -> Floats:
        array = np.array(weights, dtype=np.float64)
        if array.shape != (len(self.feature_names),) or not np.isfinite(array).all():
            raise InputError(
                f"The weights {array.tolist()} do not fit the n-best lists. Give a finite number "
                f"for each of {', '.join(self.feature_names)}."
            )
        return array

    def features(self) -> Floats:
        """[sentences, longest list, features]."""
        rows = [[each.features for each in column] for column in self._by_rank()]
        return np.ascontiguousarray(np.array(rows, dtype=np.float64).swapaxes(0, 1))

    def statistics(self, metric: Metric, *references: Sequence[str]) -> Floats:
        """[sentences, longest list, S]. Each reference has a line a sentence."""
        # The metric always sees the whole split, from which CIDEr-D weighs its n-grams.
        columns = ([each.text for each in column] for column in self._by_rank())
        return np.stack([metric.statistics(texts, *references) for texts in columns], axis=1)

    def with_feature(self, name: str, scores: Sequence[Sequence[float]]) -> Self:
        """These lists with one more feature. `scores` has a number for each candidate."""
        if [*map(len, scores)] != [*map(len, self.candidates)]:
            raise InputError(f"The scores of {name} do not fit the lists. Score each candidate.")
        candidates = [
            [
                each._replace(features=(*each.features, float(score)))
                for each, score in zip(own, row, strict=True)
            ]
            for own, row in zip(self.candidates, scores, strict=True)
        ]
        return replace(self, feature_names=(*self.feature_names, name), candidates=candidates)

    def merged(self, other: Self) -> Self:
        """These lists, followed by the candidates of `other` that differ in text or features."""
        if (other.feature_names, len(other)) != (self.feature_names, len(self)):
            raise InputError(
                "The n-best lists differ in their sentences or features. Merge only the lists "
                "of one system for one split."
            )
        candidates = []
        for own, further in zip(self.candidates, other.candidates, strict=True):
            distinct: dict[tuple[str, tuple[float, ...]], Candidate] = {}
            for each in (*own, *further):
                distinct.setdefault((each.text, each.features), each)
            candidates.append([*distinct.values()])
        return replace(self, candidates=candidates)

    def _by_rank(self) -> Iterable[list[Candidate]]:
        for rank in range(max(map(len, self.candidates))):
            yield [each[min(rank, len(each) - 1)] for each in self.candidates]


def model_scores(features: Floats, weights: Floats) -> Floats:
    """[sentences, candidates]. A matrix product could round equal rows apart, and break a tie."""
    scores: Floats = np.einsum("scf,f->sc", features, weights)
    return scores


def totals_of(statistics: Floats, ranks: Indices) -> Floats:
    """The statistics [S] of one candidate a sentence, summed."""
    totals: Floats = statistics[np.arange(len(ranks)), ranks].sum(axis=0)
    return totals


def merit(metric: Metric, totals: Floats) -> Floats:
    """The metric's score, negated if lower is better."""
    return metric.from_totals(totals) * (1 if metric.higher_is_better else -1)
