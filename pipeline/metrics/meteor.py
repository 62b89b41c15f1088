"""Meteor 1.5 (Denkowski and Lavie, 2014) as WMT ran it: the ranking task, no normalisation.

It finds every way in which words may match, and searches with a beam for matches that do not
overlap. Published scores depend on two oddities of the jar's search, which are kept and marked.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simmt.common.errors import InputError
from simmt.pipeline.metrics.meteor_languages import (
    LANGUAGES,
    ParaphraseTable,
    Stemmer,
    read_function_words,
)
from simmt.pipeline.metrics.metric import Floats, Metric, ratio

# Unlike `str.split`, the jar does not split at a no-break space.
WORD = re.compile(r"[^ \t\n\r\f]+")
BEAM = 40
NO_OPEN_CHUNK = -1


class Matcher(Enum):
    EXACT = auto()
    STEM = auto()
    PARAPHRASE = auto()


class Match(NamedTuple):
    """hypothesis[start:end] may stand for reference[reference_start:reference_end]."""

    matcher: Matcher
    start: int
    end: int
    reference_start: int
    reference_end: int


# A partial alignment; a plain tuple, because a test set makes a great many. It holds: minus its
# credit, closed chunks, distance, a bit for each used hypothesis word, where its open chunk ends
# in the hypothesis, where its last match ends in the reference, and its matches.
Partial = tuple[int, int, int, int, int, int, "Chain"]
Chain = tuple["Chain", Match] | None  # linked, so that a child copies nothing
rank = itemgetter(0, 1, 2)


class Meteor(Metric):
    """P R / (alpha P + (1 - alpha) R) x (1 - gamma (chunks / matched words) ^ beta).

    Statistics: the weight of the hypothesis and of the reference, the matched weight of each,
    chunks, and matched words (the mean of the two sides, which a paraphrase can make unequal).
    """

    name = "meteor"
    width = 6

    def __init__(self, lang: str, paraphrases: Path | None = None, is_raw: bool = False) -> None:
        if lang not in LANGUAGES:
            raise InputError(
                f"Meteor scores {', '.join(LANGUAGES)}, and not {lang!r}. "
                "Use bleu, ter or chrf for this language."
            )
        self._language = LANGUAGES[lang]
        self._table = None if paraphrases is None else ParaphraseTable(paraphrases)
        self._function_words = read_function_words()
        self._match_weights = {
            Matcher.EXACT: 1.0,
            Matcher.STEM: self._language.stem_weight,
            Matcher.PARAPHRASE: self._language.paraphrase_weight,
        }
        stem = "yes" if self._language.stem else "no"
        table = "no" if self._table is None else f"yes|table:{self._table.digest[:8]}"
        super().__init__(
            f"lang:{lang}|task:rank|norm:no|stem:{stem}|paraphrases:{table}|version:1.5",
            lang if is_raw else None,
        )

    def from_totals(self, totals: Floats) -> Floats:
        language = self._language
        precision = ratio(totals[..., 2], totals[..., 0])
        recall = ratio(totals[..., 3], totals[..., 1])
        chunks, matched = totals[..., 4], totals[..., 5]
        mean = ratio(precision * recall, language.alpha * precision + (1 - language.alpha) * recall)
        penalty = language.gamma * ratio(chunks, matched) ** language.beta
        # Resampling subtracts totals, which can leave a rounding error where a weight should be 0.
        return np.where(matched > 0, 100 * mean * (1 - penalty), 0.0)

    def _count(self, hypothesis: str, *references: str) -> Sequence[float]:
        """Of several references, the one that gives the sentence its best score counts."""
        counts = [self._count_pair(hypothesis, reference) for reference in references]
        return counts[int(self.from_totals(np.array(counts)).argmax()) if len(counts) > 1 else 0]

    def _count_pair(self, hypothesis: str, reference: str) -> Sequence[float]:
        words, reference_words = WORD.findall(hypothesis), WORD.findall(reference)
        candidates = find_candidates(words, reference_words, self._language.stem, self._table)
        matches, chunks = align(candidates)
        weights, reference_weights = self._weigh(words), self._weigh(reference_words)
        found, reference_found, matched = 0.0, 0.0, 0
        for matcher, start, end, reference_start, reference_end in matches:
            weight = self._match_weights[matcher]
            found += weight * sum(weights[start:end])
            reference_found += weight * sum(reference_weights[reference_start:reference_end])
            matched += end - start + reference_end - reference_start
        if chunks == 1 and matched == len(words) + len(reference_words):
            chunks = 0  # A sentence matched whole and in order is not fragmented.
        return sum(weights), sum(reference_weights), found, reference_found, chunks, matched / 2

    def _weigh(self, words: Sequence[str]) -> list[float]:
        delta = self._language.delta
        return [1 - delta if word.lower() in self._function_words else delta for word in words]


def find_candidates(
    hypothesis: Sequence[str],
    reference: Sequence[str],
    stem: Stemmer | None,
    table: ParaphraseTable | None,
) -> list[list[Match]]:
    """For each reference word, the matches that start there.

    Their order is the jar's. It decides ties in the search, and so the score.
    """
    matches = [
        Match(Matcher.EXACT, i, i + 1, j, j + 1) for i, j in equal_pairs(hypothesis, reference)
    ]
    if hypothesis != reference:
        if stem is not None:
            matches += [
                Match(Matcher.STEM, i, i + 1, j, j + 1)
                for i, j in equal_pairs(map(stem, hypothesis), map(stem, reference))
                if hypothesis[i] != reference[j]
            ]
        if table is not None:
            # A table lists a pair in one direction or both; both make two candidates.
            matches += [
                Match(Matcher.PARAPHRASE, *span, *reference_span)
                for reference_span, span in table.find(reference, hypothesis)
            ]
            matches += [
                Match(Matcher.PARAPHRASE, *span, *reference_span)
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


def align(candidates: Sequence[Sequence[Match]]) -> tuple[tuple[Match, ...], int]:
    """The chosen matches, and how many chunks they form that are unbroken on both sides."""
    forced = find_unrivalled(candidates)
    beam: list[Partial] = [(0, 0, 0, 0, NO_OPEN_CHUNK, 0, None)]
    for position, matches in enumerate(candidates):
        beam = sorted(extend(beam, position, matches, position in forced), key=rank)[:BEAM]
    finished = [
        (cost, chunks + (chunk_end != NO_OPEN_CHUNK), distance, chosen)
        for cost, chunks, distance, _, chunk_end, _, chosen in beam
    ]
    _, chunks, _, chosen = min(finished, key=rank)
    backwards = []
    while chosen:
        chosen, match = chosen
        backwards.append(match)
    return tuple(reversed(backwards)), chunks


def find_unrivalled(candidates: Sequence[Sequence[Match]]) -> set[int]:
    """Where in the reference a match starts that shares no word with any other."""
    matches = [match for group in candidates for match in group]
    claims = Counter(i for match in matches for i in range(match.start, match.end))
    reference_claims = Counter(
        j for match in matches for j in range(match.reference_start, match.reference_end)
    )
    return {
        reference_start
        for _, start, end, reference_start, reference_end in matches
        if all(claims[i] == 1 for i in range(start, end))
        and all(reference_claims[j] == 1 for j in range(reference_start, reference_end))
    }


def credit(match: Match) -> int:
    """Words covered. Oddity: inexact ones count half, rounded down, so a stem earns nothing."""
    lengths = match.end - match.start, match.reference_end - match.reference_start
    return sum(lengths) if match.matcher is Matcher.EXACT else lengths[0] // 2 + lengths[1] // 2


def extend(
    beam: Sequence[Partial], position: int, matches: Sequence[Match], forced: bool
) -> list[Partial]:
    """Every way to go on over one reference word: by each free match, then by skipping it."""
    options = [
        (match, credit(match), (1 << match.end) - (1 << match.start), abs(match.start - position))
        for match in matches
    ]
    top_gain = max((gain for _, gain, _, _ in options), default=0)
    children: list[Partial] = []
    for partial in beam:
        cost, chunks, distance, used, chunk_end, reference_end, chosen = partial
        if position < reference_end:  # still inside a matched phrase
            children.append(partial)
            continue
        is_open, room = chunk_end != NO_OPEN_CHUNK, BEAM
        for match, gain, bits, gap in options:
            if used & bits:
                continue
            # Once its siblings could fill the beam, a child beats them only by extending a chunk.
            if room > 0 or match.start == chunk_end:
                room -= gain == top_gain
                children.append(
                    (
                        cost - gain,
                        chunks + (is_open and match.start != chunk_end),
                        distance + gap if forced else distance,
                        used | bits,
                        match.end,
                        match.reference_end,
                        (chosen, match),
                    )
                )
            # Oddity: an optional match's gap is charged to the siblings after it, not to itself.
            distance += gap
        if not forced:
            children.append(
                (cost, chunks + is_open, distance, used, NO_OPEN_CHUNK, reference_end, chosen)
            )
    return children
