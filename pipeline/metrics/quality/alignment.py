"""Meteor's beam search for matches that do not overlap.

Published scores depend on two oddities of the jar's search, which are kept and marked below.
"""

import gzip
import hashlib
import io
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cache
from itertools import count, groupby, zip_longest
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from simmt.common.errors import InputError

# Snowball stems as Meteor 1.5 has them. They are for comparing, not for showing.

Stemmer = Callable[[str], str]

PRIVATE_USE = 0xF0000


@cache
def open_snowball(language: str) -> Stemmer:
    from nltk.stem.snowball import SnowballStemmer  # Slow to import, and Czech needs none.

    stem: Stemmer = SnowballStemmer(language).stem
    return stem


def stem_keeping_case(word: str, language: str, markers: str) -> str:
    """NLTK lower-cases a word first, and the jar does not, so capitals are hidden from it.

    Snowball uses the capitals in `markers` for its own ends, and lower-cases them when done.
    """
    hidden = "".join(chr(PRIVATE_USE + ord(char)) if char.isupper() else char for char in word)
    lowered = {PRIVATE_USE + ord(marker): marker.lower() for marker in markers}
    return open_snowball(language)(hidden).translate(lowered)


@cache
def stem_german(word: str) -> str:
    stem = stem_keeping_case(word, "german", markers="UY")
    # NLTK cuts `-nisse` down to `-nis`, a rule that the jar's Snowball lacks.
    if stem.endswith("nis") and word.replace("ß", "ss").endswith(("nisse", "nissen", "nisses")):
        return stem + "s"
    return stem


@cache
def stem_french(word: str) -> str:
    return stem_keeping_case(word, "french", markers="IUY")


# Meteor's paraphrase tables: gzip, three lines an entry (probability, phrase, paraphrase).

Span = tuple[int, int]

REMEDY = "Give one of Meteor 1.5's tables as it comes, such as data/paraphrase-de.gz."


class ParaphraseTable:
    def __init__(self, path: Path) -> None:
        # A phrase's paraphrases stay one undecoded string, since a table has millions.
        self._paraphrases: dict[bytes, bytes] = {}
        self._longest = 0
        try:
            with path.open("rb") as file:
                self.digest = hashlib.file_digest(file, "sha256").hexdigest()
            for phrase, entries in groupby(read_entries(path), key=itemgetter(0)):
                self._add(phrase, [paraphrase for _, paraphrase in entries])
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path} is not a whole gzip file ({error}). {REMEDY}") from None
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. {REMEDY}") from None
        if not self._paraphrases:
            raise InputError(f"{path} holds no paraphrases. {REMEDY}")

    def _add(self, phrase: bytes, paraphrases: list[bytes]) -> None:
        earlier = self._paraphrases.get(phrase, b"").splitlines()
        self._paraphrases[phrase] = b"\n".join(earlier + paraphrases)
        spaces = max([text.count(b" ") for text in (phrase, *paraphrases)])
        self._longest = max(self._longest, spaces + 1)

    def find(self, words: Sequence[str], others: Sequence[str]) -> Iterator[tuple[Span, Span]]:
        """Each span of `words` with each span of `others` that the table gives for it."""
        places = defaultdict(list)
        for phrase, span in list_phrases(others, self._longest):
            places[phrase].append(span)
        for phrase, span in list_phrases(words, self._longest):
            for paraphrase in self._paraphrases.get(phrase, b"").splitlines():
                for other_span in places.get(paraphrase, ()):
                    yield span, other_span


def list_phrases(words: Sequence[str], longest: int) -> Iterator[tuple[bytes, Span]]:
    for start in range(len(words)):
        for end in range(start + 1, min(start + longest, len(words)) + 1):
            yield " ".join(words[start:end]).encode(), (start, end)


def read_entries(path: Path) -> Iterator[tuple[bytes, bytes]]:
    # The extra buffer splits lines in C; a GzipFile alone makes a Python call for each.
    with io.BufferedReader(gzip.open(path)) as file:
        entries = zip_longest(file, file, file, fillvalue=b"")
        for line, (probability, phrase, paraphrase) in zip(count(1, 3), entries):
            try:
                float(probability)  # Scores ignore it, but it shows that the lines are in step.
            except ValueError:
                raise InputError(f"{path}, line {line}: not a probability. {REMEDY}") from None
            phrase, paraphrase = phrase.strip(), paraphrase.strip()
            if not (phrase and paraphrase):
                raise InputError(f"{path}, line {line}: the entry lacks a phrase. {REMEDY}")
            yield phrase, paraphrase


# Every way in which Meteor may match words of a hypothesis to words of its reference.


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


BEAM = 40
NO_OPEN_CHUNK = -1

# A partial alignment; a plain tuple, because a test set makes a great many. It holds: minus its
# credit, closed chunks, distance, a bit for each used hypothesis word, where its open chunk ends
# in the hypothesis, where its last match ends in the reference, and its matches.
Partial = tuple[int, int, int, int, int, int, "Chain"]
Chain = tuple["Chain", Match] | None  # linked, so that a child copies nothing
rank = itemgetter(0, 1, 2)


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
    return sum(lengths) if match.kind is Kind.EXACT else lengths[0] // 2 + lengths[1] // 2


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
