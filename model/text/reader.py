"""Raw text, in any fragments, as sentences of Moses tokens."""

import html
import re
import unicodedata
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from simmt.common.errors import InputError
from simmt.common.moses import abbreviations, tokenize, without_region
from simmt.common.textfiles import BOM, MAX_CHARACTERS

# A chunk is what stands between spaces. One that does not break may lie inside a number.
SPACE = r"(?:[^\S\n\xa0]|(?<!\d)\xa0)"
CHUNK = re.compile(rf"{SPACE}*((?:\S|(?<=\d)\xa0)*)({SPACE}*)")
STOP = re.compile(r"""(?<![.!?…])([.!?…]+)(["'”“\u2019»)\]]*)$""")


class Word(NamedTuple):
    token: str  # as the model reads it
    text: str  # as it was typed
    spaced: bool  # a space came before it

    @property
    def has_capitals(self) -> bool:
        return self.text != self.text.lower()


class End(Enum):
    SENTENCE = ""
    LINE = "\n"


class Reader:
    """A word is read when the space after it arrives. How the text is cut makes no difference."""

    def __init__(self, lang: str) -> None:
        self._lang = without_region(lang)
        self._unread = ""
        self._length = 0  # of the sentence so far
        self._starts_line = True

    def read(self, fragment: str, ended: bool = False) -> Iterator[Word | End]:
        text, place = self._unread + fragment.replace(BOM, ""), 0
        self._unread = ""
        while match := CHUNK.match(text, place):
            chunk, following = unicodedata.normalize("NFC", match[1]), text[match.end() :][:1]
            if self._length + len(chunk) > MAX_CHARACTERS:
                raise InputError(
                    f"A sentence may have {MAX_CHARACTERS:,} characters. End this one sooner."
                )
            ends = self._ends_sentence(chunk, following) if match[2] else None
            if following == "\n" or (ended and not following):
                ends = True
            if ends is None:
                self._unread = match[1] + match[2][:1]
                return
            if chunk:
                yield from self._words(chunk, "" if ends else following or "x")
            self._length = 0 if ends else self._length + len(chunk) + 1
            place = match.end() + (following == "\n")
            if ends:
                self._starts_line |= following == "\n"
                yield End.LINE if following == "\n" else End.SENTENCE
            if not following:
                return

    def _ends_sentence(self, chunk: str, following: str) -> bool | None:
        """None if that depends on the next letter, which has not come."""
        if not (stop := STOP.search(chunk)):
            return False
        stem = chunk[: stop.start()].lstrip("\"'“„«([").lower()
        is_short = stop[1] == "." and ("." in stem or stem in abbreviations(self._lang))
        is_short &= not stem[-1:].isdigit() or stem in abbreviations(self._lang)
        is_doubtful = stop[2] or (stop[1] not in "!?" and (stop[1] != "." or len(stem) < 3))
        if not (is_short or is_doubtful or stem == "etc"):
            return True
        return following.isupper() and not is_short if following else None

    def _words(self, chunk: str, following: str) -> Iterator[Word]:
        spaced, self._starts_line = not self._starts_line, False
        following = following if "." in chunk else following and "x"
        for token, text in _split(chunk, self._length > 0, following, self._lang):
            yield Word(token, text, spaced)
            spaced = False


def unescape(token: str) -> str:
    return "-" if token == "@-@" else html.unescape(token)


@lru_cache(2**16)
def _split(chunk: str, is_inside: bool, following: str, lang: str) -> list[tuple[str, str]]:
    """Each token, and how it was typed. Moses sees a word before it, and the letter after it."""
    after = following if following.isalnum() or not following else "0"
    tokens = tokenize(f"{'x ' * is_inside}{chunk} {after}".rstrip(), lang)
    tokens = tokens[is_inside : len(tokens) - len(tokenize(after, lang))]
    found, place = [], 0
    for token in tokens:
        text = unescape(token)
        if typed := re.compile(re.escape(text), re.IGNORECASE).search(chunk, place):
            text, place = typed[0], typed.end()
        found.append((token, text))
    return found
