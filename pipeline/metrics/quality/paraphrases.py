"""Meteor's paraphrase tables: gzip, three lines an entry (probability, phrase, paraphrase)."""

import gzip
import hashlib
import io
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, groupby, zip_longest
from operator import itemgetter
from pathlib import Path

from simmt.common.errors import InputError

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
