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
from simmt.common.textfiles import MAX_CHARACTERS

# A chunk is what stands between spaces. One that does not break may lie inside a number.
SPACE = r"(?:[^\S\n\xa0]|(?<!\d)\xa0)"
TAG = r"</?[A-Za-z][\w:-]{0,30}(?: [\w:-]{1,30}=[^<>\n]{0,500}| ?/?)>"
TEMPLATE = r"\{\{[^{}\n]{1,80}\}\}|\$?\{[\w.:]{0,80}\}|(?<!\d)%(?:\d\$|\(\w{1,80}\))?[sd]\b"
MARKUP = re.compile(f"({TAG}|{TEMPLATE})")
UNFINISHED = (
    r"(?:<[A-Za-z][\w:-]{0,30} (?:[\w:-]{1,30}(?:=[^<>\n]{0,500})?|/?)|\{\{[^{}\n]{1,80}\}?)\Z"
)
# For the paper's tokens; for text, whose markup may have spaces; and for text that will go on.
CHUNK, MARKED_CHUNK, GROWING_CHUNK = (
    re.compile(rf"{SPACE}*((?:{markup}\S|(?<=\d)\xa0)*)({SPACE}*)")
    for markup in ("", f"{TAG}|{TEMPLATE}|", f"{TAG}|{TEMPLATE}|{UNFINISHED}|")
)
UNPRINTABLE = re.compile("[\0-\x08\x0e-\x1b\ud800-\udfff\ufeff]")
# Chunks that only Moses writes. Its rules would take them apart again, so they stay as they are.
MOSES_TOKEN = re.compile(r"@-@|&apos;\w*|\w+&apos;|&(?:quot|lt|gt|#91|#93|#124);")
CLITIC = re.compile("'(?:s|re|ll|ve|m|d)")  # as other tokenisers set it apart
ELISION = r"(?<!\w)['\u2019](?:\d\ds?\b(?![.,:]\d)|(?:em|till?|cause|tis)\b|n['\u2019])"
# Moses would swap these two marks.
STOP_AFTER_QUOTE = re.compile('(?<=["“”»])(?=[.,])')
SUBWORD = re.compile(r"\w@@$|^\u2581\w")  # of BPE and of SentencePiece
# Markup puts no space between sentences.
BREAK = re.compile(r"[.!?](?:</\w+>|<br ?/?>)++(?=\w|<(?!br )\w+[ >])")
LONGEST_REMEMBERED = 40
OPENING = "\"'“„«(["
# These may end a sentence or stand inside one, and Moses' lists of abbreviations lack most.
SHORTENED = re.compile("co|etc|jr|mt|no|[ck]m|ft|hr|kg|lbs?|m[il]|oz|sq|yd")
TITLES = ("dr.", "mr.", "mrs.", "ms.", "prof.", "st.")  # a name is still to come
STOP = re.compile(r"""(?<![.!?…])([.!?…]+)((?:["'”“\u2019»)\]]|</\w+>|<br ?/?>)*)$""")


class Word(NamedTuple):
    token: str  # as the model reads it
    text: str  # as it was typed
    spaced: bool  # a space came before it
    is_pause: bool = False  # a stop, such as "..." or "!", after which its sentence goes on

    @property
    def has_capitals(self) -> bool:
        return self.text != self.text.lower()


class End(Enum):
    SENTENCE = ""
    LINE = "\n"


class Reader:
    """A word is read when the space after it arrives. How the text is cut makes no difference."""

    def __init__(self, lang: str, splits: bool = True, refuses_subwords: bool = False) -> None:
        """Unless it `splits`, a line is one sentence with no markup, as in the paper."""
        self._lang, self._splits = without_region(lang), splits
        self._unread = ""
        self._length = 0  # of the sentence so far
        self._starts_line, self._has_capitals = True, False  # of the line so far
        self._refuses_subwords = refuses_subwords

    def read(self, fragment: str, ended: bool = False) -> Iterator[list[Word] | End]:
        """The words of each chunk that is now complete, and the ends among them."""
        text, place = self._unread + UNPRINTABLE.sub("", fragment), 0
        text, self._unread = BREAK.sub(r"\g<0> ", text) if self._splits else text, ""
        pattern = (MARKED_CHUNK if ended else GROWING_CHUNK) if self._splits else CHUNK
        while match := pattern.match(text, place):
            chunk, following = unicodedata.normalize("NFC", match[1]), text[match.end() :][:1]
            if chunk and self._length + len(chunk) > MAX_CHARACTERS:
                raise InputError(
                    f"A sentence may have {MAX_CHARACTERS:,} characters. End this one sooner."
                )
            ends = ends_sentence(chunk, following, self._lang) if match[2] else None
            if ends and not self._splits:
                ends = False if following else None
            if following == "\n" or (ended and not following):
                ends = True
            if ends is None:
                self._unread = match[1] + match[2][:1]
                return
            if chunk:
                yield self._words(chunk, "" if ends else following or "x")
            self._length = 0 if ends else self._length + len(chunk) + 1
            place = match.end() + (following == "\n")
            if ends:
                self._starts_line |= following == "\n"
                yield End.LINE if following == "\n" else End.SENTENCE
            if not following:
                return

    def _words(self, chunk: str, following: str) -> list[Word]:
        if self._refuses_subwords and SUBWORD.search(chunk):
            raise InputError(
                f"The text is split into subwords, as in {chunk!r}. Join them into words."
            )
        spaced, self._starts_line = not self._starts_line, False
        self._has_capitals = (spaced and self._has_capitals) or chunk != chunk.lower()
        # Text from the web has `&amp;` too, so that counts only in a lower-cased line.
        if MOSES_TOKEN.fullmatch(chunk) or (chunk == "&amp;" and not self._has_capitals):
            return [Word(chunk.lower(), unescape(chunk), spaced)]
        if self._splits and self._lang == "en" and CLITIC.fullmatch(chunk):
            return [Word(f"&apos;{chunk[1:]}", chunk, spaced)]
        found: list[tuple[str, str]] = []
        parts = MARKUP.split(chunk) if self._splits else [chunk]
        for place, part in enumerate(parts):
            if place % 2:
                found.append((part, part))
            elif part:
                after = "X" if any(parts[place + 2 :: 2]) else following
                after = after if "." in part else after and "x"
                split = _split if len(part) > LONGEST_REMEMBERED else _remembered_split
                for piece in STOP_AFTER_QUOTE.split(part) if self._splits else [part]:
                    found += split(piece, self._length > 0, after, self._lang)
        words = [Word(token, text, spaced and not n) for n, (token, text) in enumerate(found)]
        return _with_pauses(words, goes_on=bool(following)) if self._splits else words


def _with_pauses(chunk: list[Word], goes_on: bool) -> list[Word]:
    for place in reversed(range(len(chunk))):
        if goes_on and not chunk[place].token.strip(".!?"):
            chunk[place] = chunk[place]._replace(is_pause=True)
        goes_on = goes_on or chunk[place].text[:1].isalnum()
    return chunk


def ends_sentence(chunk: str, following: str, lang: str) -> bool | None:
    """None if that depends on the `following` letter, which has not come."""
    if not (stop := STOP.search(chunk)):
        return False
    marks, closing = stop.groups()
    stem = chunk[: stop.start()].lstrip(OPENING).lower()
    is_abbreviation = False
    if marks == "." and not stem:  # it stands alone, perhaps as one dot of ". . ."
        return following != "." if following else None
    if marks == ".":
        is_dotted = "." in stem and len(stem.rpartition(".")[2]) == 1 and stem[-1].isalpha()
        is_word = lang == "en" and stem in ("art", "no")  # Moses lists these for "Art. 5"
        is_abbreviation = is_dotted or (stem in abbreviations(lang) and not is_word)
        is_ordinal = lang != "en" and len(stem) < 3  # as in "3. Mai"
        is_short = len(stem) < 2 or bool(SHORTENED.fullmatch(stem))
        is_doubtful = is_ordinal if stem.isdigit() else is_short
    else:  # as in: It says "Stop!" in red.
        is_doubtful = marks[0] in ".…" or bool(closing)
    if not (is_abbreviation or is_doubtful):
        return True
    return following.isupper() and not is_abbreviation if following else None


def may_end_sentence(text: str, lang: str) -> bool:
    """Whether a `Reader` waits at the end of this text, though a sentence may well end there."""
    if not (last := re.search(r"(\S+)[^\S\n]+\Z", text)):
        return False
    is_title = last[1].lstrip(OPENING).lower() in TITLES
    return not is_title and ends_sentence(last[1], "", without_region(lang)) is None


def words_of(line: str, lang: str) -> list[Word]:
    items = Reader(lang, splits=False).read(line, ended=True)
    return [word for item in items if not isinstance(item, End) for word in item]


def unescape(token: str) -> str:
    return "-" if token == "@-@" else html.unescape(token)


def _split(chunk: str, is_inside: bool, following: str, lang: str) -> list[tuple[str, str]]:
    """Each token, and how it was typed. Moses sees a word before it, and the letter after it."""
    after = following if following.isalnum() or not following else "0"
    tokens = tokenize(f"{'x ' * is_inside}{chunk} {after}".rstrip(), lang)
    tokens = tokens[is_inside : len(tokens) - len(tokenize(after, lang))]
    found, place = [], 0
    for token in tokens:
        text = unescape(token)
        place += chunk.startswith("\xa0", place)
        # The normaliser replaces some marks and moves stops before a quote, and lower-casing adds
        # a mark to a dotted capital I.
        ahead = chunk[place : place + len(text) + 1].replace('"', "")
        is_there = any(map(str.isalnum, text)) or ahead.startswith(text)
        is_replaced = text != "\u0307" and not chunk[place : place + 1].isalnum()
        size = len(text) if is_there else is_replaced
        found.append((token, chunk[place : place + size]))
        place += size
    return found


_remembered_split = lru_cache(2**16)(_split)
