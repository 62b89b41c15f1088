"""One source sentence, parted into what the model reads and what is carried over as it is.

A model that was trained on captions cannot copy what it never saw, and loses the rest of the
sentence in trying. So a common word stands in for each name and number while it translates. It
does translate "five", and that shows where "1987" belongs.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate, groupby
from typing import NamedTuple

from simmt.common.moses import without_region
from simmt.model.folder import Model
from simmt.model.text.reader import Word
from simmt.model.text.typesetter import CURRENCY
from simmt.model.translator import Translator
from simmt.model.vocabulary import SPECIAL_SYMBOLS, UNK

NUMBER = rf"(?:(?<!\w)[-+#])?{CURRENCY}?\d(?:\w|[.,:/-](?=\d))*(?:%|°[CF]?|{CURRENCY})?"
ADDRESS = r"(?:https?://|www\.)\S*[\w/]|(?<!\w)(?:\w[\w.+-]{0,63})?@\w[\w.-]*\w|#[^\W\d]\w*"
JOINED_NAME = r"(?<!\w)[^\W\d_a-z]\w*(?:[-'\u2019&][^\W_a-z]\w*)+"  # such as O'Neil or AT&T
UNIT = re.compile(rf"(?P<address>{ADDRESS})|{JOINED_NAME}|(?<!\w)(?P<number>{NUMBER})|\w+")
UNKNOWN = SPECIAL_SYMBOLS[UNK]
SMALL_NUMBERS = ("1", "2", "3", "4")  # grammar depends on these, and models translate them well

# Stand-ins, and sentences in which to try them. Most nouns of these need no article.
NAMES = (
    "baseball basketball clown football frisbee graffiti hockey karate laptop music tennis water",
    (
        "{} wears a red hat .",
        "a man in a {} shirt is running .",
        "two women walk through {} at night .",
        "a boy hugs {} .",
        "a woman and {} are sitting on a bench .",
    ),
)
NUMBERS = (
    "five six seven eight",
    (
        "{} people stand in a line .",
        "a player with the number {} runs .",
        "a man buys a hat for {} .",
        "a girl looks at {} dogs .",
    ),
)
KEPT = 4


class StandIn(NamedTuple):
    token: str
    translation: str

    def shows_in(self, token: str) -> bool:
        """Also if it is inflected, or starts a compound."""
        stem = self.translation[:-1] if len(self.translation) > 5 else self.translation
        return token.startswith(stem) if len(stem) > 2 else token == stem


def find_stand_ins(translator: Translator, for_numbers: bool) -> list[StandIn]:
    """Those that this model translates most steadily, the best first. They are English."""
    listed, frames = NUMBERS if for_numbers else NAMES
    words = [word for word in listed.split() if word in translator.model.source_vocabulary.words]
    if without_region(translator.source_lang) != "en" or len(words) < 2:
        return []
    sentences = [frame.format(word).split() for word in words for frame in frames]
    made = iter(translator.translate(sentences, None, [None] * len(sentences)))
    outputs = {word: [next(made).words for _ in frames] for word in words}
    seen = {word: Counter(t for tokens in outputs[word] for t in tokens) for word in words}
    ranked = []
    for word in words:
        others = {token for other in words if other != word for token in seen[other]}
        own = [token for token in seen[word] if token not in others and token.isalpha()]
        # The translation is the word that only this candidate brings into most of the sentences.
        hits = {
            each: sum(sum(map(each.shows_in, tokens)) == 1 for tokens in outputs[word])
            for each in (StandIn(word, token) for token in own)
        }
        if hits and 2 * hits[best := max(hits, key=hits.__getitem__)] > len(frames):
            # Each further word is an article or a guess that a name would be left with.
            ranked.append((seen[word].total() - 2 * hits[best], best))
    return [stand_in for _, stand_in in sorted(ranked)[:KEPT]]


class CarriedKind(Enum):
    NAME = auto()
    NUMBER = auto()
    SYMBOL = auto()  # the model does not see it


@dataclass
class Carried:
    text: str
    kind: CarriedKind
    place: int  # how many tokens the model has read before it
    stand_in: StandIn | None = None
    is_written: bool = False


class Knowledge:
    """What a model can be left to translate."""

    def __init__(self, model: Model, stand_ins: Callable[[bool], list[StandIn]]) -> None:
        self.vocabulary, self.stand_ins = model.source_vocabulary, stand_ins
        self._target_vocabulary = model.target_vocabulary
        self._ordinary = frozenset(model.recaser.source_words) if model.recaser else None
        self._nouns_have_capitals = model.source_lang.startswith("de")

    @cached_property
    def _characters(self) -> frozenset[str]:
        return frozenset("".join(self.vocabulary.lines()))

    def kind(self, words: Sequence[Word], is_first: bool) -> CarriedKind | None:
        """Of one token, or of several that belong together. None for ordinary words."""
        text = "".join(word.text for word in words)
        unit = UNIT.fullmatch(text)
        if unit and unit["address"]:
            return CarriedKind.NAME
        if unit and unit["number"]:
            return None if text in SMALL_NUMBERS and text in self.vocabulary else CarriedKind.NUMBER
        if not any(map(str.isalnum, text)):
            return (
                None if words[0].token in self.vocabulary or text in ".,!?" else CarriedKind.SYMBOL
            )
        return CarriedKind.NAME if any(self._is_name(word, is_first) for word in words) else None

    def as_itself(self, token: str) -> StandIn:
        return StandIn(token, token if token in self._target_vocabulary else UNKNOWN)

    def _is_name(self, word: Word, is_first: bool) -> bool:
        if not (word.token.isascii() or self._characters.issuperset(word.token)):
            return True
        if not word.has_capitals:
            return False
        if self._ordinary is not None:
            return word.token not in self._ordinary
        # The vocabulary is all there is to go by, and a word in two subwords may be just a plural.
        is_known = len(self.vocabulary.spell(word.token)) <= 1 + is_first
        return not (self._nouns_have_capitals or (is_known and word.token in self.vocabulary))


class Source:
    """A name waits for the word after it, which may belong to it. Then it counts as one token."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._waiting: list[Word] = []
        self._kind = CarriedKind.NAME  # of the waiting words
        self._takes_surname = False
        self.count = 0  # of the words that have arrived
        self.tokens: list[str] = []  # that the model reads
        self.counts: list[int] = []  # of the words that had arrived when it got each token
        self.words: list[tuple[Word, int | None]] = []  # each with the place of its token
        self.carried: list[Carried] = []
        self.forms: dict[str, tuple[str, int]] = {}  # tokens with capitals, as typed, and where

    def read(self, chunk: Sequence[Word]) -> None:
        for words in _units(chunk):
            first = words[0]
            is_first = not any(any(map(str.isalnum, token)) for token in self.tokens[:3])
            kind = self._knowledge.kind(words, is_first and not self._waiting)
            is_surname = self._takes_surname and first.text.istitle() and len(first.text) > 1
            self.count += len(words)
            if self._waiting and not (is_surname or self._goes_on(kind, first)):
                self.close()
            self._takes_surname = kind is CarriedKind.NAME and words[-1].text.istitle()
            if self._waiting or kind:
                self._kind = self._kind if self._waiting or not kind else kind
                self._waiting += words
                continue
            for word in words:
                if word.has_capitals and not (is_first and word.text.istitle()):
                    self.forms.setdefault(word.token, (word.text, len(self.tokens)))
                self._give([word], word.token)

    def close(self) -> None:
        """No more belongs to the name, the number or the symbol that waits, if one does."""
        words, self._waiting = self._waiting, []
        if not words:
            return
        text = "".join(" " * word.spaced + word.text for word in words).lstrip()
        text = text or words[0].token
        self.carried.append(carried := Carried(text, self._kind, len(self.tokens)))
        if self._kind is CarriedKind.SYMBOL:
            self.words += [(word, None) for word in words]
            return
        # With no stand-in, the model gets its chance to copy.
        stand_ins = self._knowledge.stand_ins(self._kind is CarriedKind.NUMBER)
        itself = self._knowledge.as_itself(words[0].token)
        carried.stand_in = min(stand_ins, key=lambda s: self.tokens.count(s.token), default=itself)
        self._give(words, carried.stand_in.token)

    def _goes_on(self, kind: CarriedKind | None, word: Word) -> bool:
        if self._kind is CarriedKind.NAME:  # such as Boeing 747
            return kind in (CarriedKind.NAME, CarriedKind.NUMBER) or bool(kind and not word.spaced)
        is_unit = self._kind is CarriedKind.NUMBER and re.fullmatch(f"%|{CURRENCY}", word.text)
        return bool(is_unit) or kind is self._kind is CarriedKind.SYMBOL

    def _give(self, words: Sequence[Word], token: str) -> None:
        self.words += [(word, len(self.tokens)) for word in words]
        self.tokens.append(token)
        self.counts.append(self.count)


def _units(chunk: Sequence[Word]) -> Iterator[list[Word]]:
    """The tokens of one number, address or joined name together, and all others alone."""
    if len(chunk) == 1:
        yield list(chunk)
        return
    unit_at = {
        offset: match.start()
        for match in UNIT.finditer("".join(word.text for word in chunk))
        for offset in range(*match.span())
    }
    offsets = accumulate((len(word.text) for word in chunk), initial=0)
    keyed = [
        (unit_at.get(offset, offset), word) for word, offset in zip(chunk, offsets, strict=False)
    ]
    for _, group in groupby(keyed, lambda pair: pair[0]):
        yield [word for _, word in group]
