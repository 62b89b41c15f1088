"""N-best lists: candidates with their feature scores, the choice among them, and Moses' files."""

import math
import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simmt.common.console import notice
from simmt.common.errors import InputError, name_some
from simmt.common.moses import SEGMENTATION
from simmt.common.textfiles import check_lengths, read_text, split_lines
from simmt.pipeline.metrics.metric import Floats, Metric
from simmt.pipeline.metrics.significance import TIE

Indices = NDArray[np.intp]
BARS = "|||"
FORM = "Each line must be like `0 ||| ein hund ||| LM0= -1.2 TM0= -1 -2 ||| -0.7`."
UNLABELLED = "Score"  # the label of scores that come without one
NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
# Marian can put hard or soft alignments, and each word's score, before its labelled features.
MARIAN_EXTRA = re.compile(r"[\d.,e\s-]+|WordScores=.*")
LABEL = re.compile(r"[^\W\d]\S*=")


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
        for own, more in zip(self.candidates, other.candidates, strict=True):
            distinct: dict[tuple[str, tuple[float, ...]], Candidate] = {}
            for each in (*own, *more):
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


def oracle(lists: NBestLists, metric: Metric, references: Sequence[Sequence[str]]) -> list[str]:
    """A candidate a sentence, such that changing any one of them cannot better the corpus score.

    That is the very best choice for TER and CIDEr-D, whose sentences do not interact. For BLEU,
    Meteor and chrF it is a local optimum, so the true ceiling may be a little higher.
    """
    statistics = lists.statistics(metric, *references)
    ranks = np.zeros(len(lists), dtype=np.intp)
    has_changed = True
    while has_changed:
        has_changed, totals = False, totals_of(statistics, ranks)
        for sentence, own in enumerate(statistics):
            options = totals - own[ranks[sentence]] + own
            merits = merit(metric, options)
            if merits.max() > merits[ranks[sentence]] + TIE:
                ranks[sentence] = merits.argmax()
                has_changed, totals = True, options[ranks[sentence]]
    return lists.texts(ranks)


class _Line(NamedTuple):
    sentence: int
    text: str
    scores: dict[str, list[float]]  # by label
    total: float | None


def read_nbest(path: Path, sentences: int, optional: Container[int] = ()) -> NBestLists:
    """The lists for a split of so many `sentences`, which the file numbers from 0.

    A label with several scores gives the features `TM0[0]`, `TM0[1]` and so on. A label that a line
    lacks counts as 0, and an `optional` sentence that the file lacks gets one empty candidate.
    """
    lists: list[list[_Line]] = [[] for _ in range(sentences)]
    widths: dict[str, int] = {}
    previous: _Line | None = None
    for number, text in enumerate(split_lines(read_text(path), str(path)), start=1):
        if text.strip():
            place = f"{path}, line {number}"
            line = _parse(text, place)
            check_lengths([line.text], str(path), number)
            _check_sentence(line, previous, lists, place)
            _check_scores(line, previous, widths, place)
            lists[line.sentence].append(previous := line)
    if previous is None:
        raise InputError(f"{path} has no candidates. {FORM}")
    if missing := [str(n) for n, own in enumerate(lists) if not own and n not in optional]:
        raise InputError(
            f"{path} has no candidates for {len(missing):,} of its {sentences:,} sentences: "
            f"{name_some(missing)}, counting from 0. If the decoder stopped early, run it again. "
            "To score those sentences as empty, list the reranker in evaluate.unchecked."
        )
    shortest = min((line.scores for own in lists for line in own), key=len)
    if sparse := [label for label in widths if label not in shortest]:
        notice(f"Some lines of {path} lack features, which count as 0 there: {name_some(sparse)}.")
    names = tuple(
        label if width == 1 else f"{label}[{index}]"
        for label, width in widths.items()
        for index in range(width)
    )
    empty = [_Line(0, "", {}, 0.0)]
    return NBestLists(names, [[_candidate(each, widths) for each in own or empty] for own in lists])


def _parse(text: str, place: str) -> _Line:
    fields = [field.strip() for field in text.split(BARS)]
    if len(fields) < 3 or not re.fullmatch(r"\d{1,18}", fields[0]):
        raise InputError(f"{place} does not have a sentence's number, a text and scores. {FORM}")
    sentence, words, *rest = fields
    while len(rest) > 2 and _is_extra(*rest[:2]):
        del rest[0]
    if not (scores := _labelled_scores(rest[0], place)):
        raise InputError(f"{place} has no feature scores. {FORM}")
    total = _number(rest[1], place) if len(rest) > 1 and rest[1] else None
    return _Line(int(sentence), " ".join(SEGMENTATION.sub("", words).split()), scores, total)


def _is_extra(field: str, following: str) -> bool:
    return not field or bool(MARIAN_EXTRA.fullmatch(field) and LABEL.match(following))


def _labelled_scores(field: str, place: str) -> dict[str, list[float]]:
    """Labels are `LM0= -1` in Moses and Marian, `lm: -1` in older Moses, and `LM=-1` in cdec."""
    scores: dict[str, list[float]] = {}
    label = UNLABELLED
    for token in field.split():
        name, equals, value = token.rpartition("=")
        if token.endswith(":"):
            label, value = token[:-1], ""
        elif equals:
            label = name
        values = scores.setdefault(label, [])
        if value:
            values.append(_number(value, place))
    if bare := [label for label, values in scores.items() if not values]:
        raise InputError(f"{place} has no score after the label {bare[0]}. {FORM}")
    return scores


def _number(text: str, place: str) -> float:
    if not NUMBER.fullmatch(text) or not math.isfinite(value := float(text)):
        raise InputError(
            f"{place} has {text[:40]!r} where a score belongs. Write each score as a finite "
            f"number such as -1.2, or remove the candidate. {FORM}"
        )
    return value


def _check_sentence(
    line: _Line, previous: _Line | None, lists: list[list[_Line]], place: str
) -> None:
    if line.sentence >= len(lists):
        raise InputError(
            f"{place} is for sentence {line.sentence}, but the split has {len(lists):,} sentences. "
            "Give the lists for this split, with its sentences numbered from 0."
        )
    if previous and line.sentence != previous.sentence and lists[line.sentence]:
        raise InputError(
            f"{place} goes back to sentence {line.sentence}. If the file was joined from parts of "
            "the split, number its sentences throughout. If it was joined from several runs, pass "
            "it through `sort -s -n -k1,1`."
        )


def _check_scores(line: _Line, previous: _Line | None, widths: dict[str, int], place: str) -> None:
    if previous and (line.total is None) != (previous.total is None):
        raise InputError(
            f"{place} {'lacks' if line.total is None else 'has'} a total score, unlike the line "
            "before it. If the file was cut short, make it again."
        )
    for label, values in line.scores.items():
        if len(values) != widths.setdefault(label, len(values)):
            raise InputError(
                f"{place} has {len(values)} scores for {label}, but earlier lines have "
                f"{widths[label]}. Give the lists of one system."
            )


def _candidate(line: _Line, widths: dict[str, int]) -> Candidate:
    features = tuple(
        score for label, width in widths.items() for score in line.scores.get(label, [0.0] * width)
    )
    return Candidate(line.text, features, sum(features) if line.total is None else line.total)
