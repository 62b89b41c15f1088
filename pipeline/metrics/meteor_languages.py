"""What Meteor 1.5 knows of a language: its stems, weights, function words and paraphrases."""

import gzip
import hashlib
import io
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import count, groupby, zip_longest
from operator import itemgetter
from pathlib import Path

from simmt.common.errors import InputError

Stemmer = Callable[[str], str]
Span = tuple[int, int]

PRIVATE_USE = 0xF0000
REMEDY = "Give one of Meteor 1.5's tables as it comes, such as data/paraphrase-de.gz."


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


@dataclass(frozen=True)
class MeteorLanguage:
    alpha: float  # recall against precision
    beta: float  # the shape of the penalty for fragments
    gamma: float  # the largest such penalty
    delta: float  # content words against function words
    stem_weight: float
    paraphrase_weight: float
    stem: Stemmer | None


# English is absent because its Meteor also needs WordNet synonyms.
LANGUAGES = {
    "de": MeteorLanguage(
        0.95, 1.0, 0.55, 0.55, stem_weight=0.8, paraphrase_weight=0.2, stem=stem_german
    ),
    "fr": MeteorLanguage(
        0.90, 1.4, 0.60, 0.65, stem_weight=0.2, paraphrase_weight=0.4, stem=stem_french
    ),
    "cs": MeteorLanguage(0.95, 0.2, 0.60, 0.80, stem_weight=0.0, paraphrase_weight=0.4, stem=None),
}


def read_function_words() -> frozenset[str]:
    """The English list: the jar uses it for every language, so published scores do too."""
    lines = (files(__package__) / "function_words.txt").read_text("utf-8").splitlines()
    return frozenset(line for line in lines if not line.startswith("#"))


class ParaphraseTable:
    """From gzip, with three lines an entry: a probability, a phrase and its paraphrase."""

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
