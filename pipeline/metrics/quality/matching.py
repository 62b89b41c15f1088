"""Every way in which Meteor may match words of a hypothesis to words of its reference."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from simmt.pipeline.metrics.quality.paraphrases import ParaphraseTable
from simmt.pipeline.metrics.quality.stemming import Stemmer


class Kind(Enum):
    EXACT = auto()
    STEM = auto()
    PARAPHRASE = auto()


class Match(NamedTuple):
    """hypothesis[start:end] may stand for reference[reference_start:reference_end]."""

    kind: Kind
    start: int
    end: int
    reference_start: int
    reference_end: int


def find_candidates(
    hypothesis: Sequence[str],
    reference: Sequence[str],
    stem: Stemmer | None,
    table: ParaphraseTable | None,
) -> list[list[Match]]:
    """For each reference word, the matches that start there.

    Their order is the jar's. It decides ties in the search, and so the score.
    """
    matches = [Match(Kind.EXACT, i, i + 1, j, j + 1) for i, j in equal_pairs(hypothesis, reference)]
    if hypothesis != reference:
        if stem is not None:
            matches += [
                Match(Kind.STEM, i, i + 1, j, j + 1)
                for i, j in equal_pairs(map(stem, hypothesis), map(stem, reference))
                if hypothesis[i] != reference[j]
            ]
        if table is not None:
            # A table lists a pair in one direction or both; both make two candidates.
            matches += [
                Match(Kind.PARAPHRASE, *span, *reference_span)
                for reference_span, span in table.find(reference, hypothesis)
            ]
            matches += [
                Match(Kind.PARAPHRASE, *span, *reference_span)
                for span, reference_span in table.find(hypothesis, reference)
            ]
    candidates: list[list[Match]] = [[] for _ in reference]
    for match in matches:
        candidates[match.reference_start].append(match)
    return candidates


def equal_pairs(hypothesis: Iterable[str], reference: Iterable[str]) -> Iterator[tuple[int, int]]:
    places = defaultdict(list)
    for i, word in enumerate(hypothesis):
        places[word].append(i)
    return ((i, j) for j, word in enumerate(reference) for i in places.get(word, ()))
