"""A translation's tokens as detokenised text, written one by one and never changed."""

import re
from dataclasses import dataclass

from simmt.common import scripts
from simmt.common.moses import without_region
from simmt.model.folder import Model
from simmt.model.placeholders import OF_KIND, PLACEHOLDERS, STAND_INS, Kind
from simmt.model.text.reader import TAG, End, unescape
from simmt.model.text.source import OPENERS, Copied, Source
from simmt.model.text.typesetter import Typesetter, local_number
from simmt.model.vocabulary import SPECIAL_SYMBOLS, UNK

STOPS = (".", "!", "?")
UNKNOWN = SPECIAL_SYMBOLS[UNK]
# The model reads none of these, so it would only be making them up.
NOT_SHOWN = frozenset((*OPENERS, *OPENERS.values(), *PLACEHOLDERS))
GUESSED_NAMES = frozenset(STAND_INS[each].lower() for each in OF_KIND[Kind.NAME])
ENDING = 2  # letters, such as the s of a genitive; more after a stand-in are a word of their own
COMMONEST = 100  # words; a digit among them is how the language writes "two", as in Japanese


class Piece(str):
    """A word or a mark, with any space before it, so that pieces are joined by nothing."""

    delay: int  # how many source words had been read when it was written

    def __new__(cls, text: str, delay: int = 0) -> "Piece":
        piece = super().__new__(cls, text)
        piece.delay = delay
        return piece


@dataclass(frozen=True)
class TextTranslation:
    pieces: list[Piece]

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    @property
    def words(self) -> list[str]:
        return [piece.strip() for piece in self.pieces]

    @property
    def delays(self) -> list[int]:
        return [piece.delay for piece in self.pieces]


class Writer:
    """Writes one sentence after another.

    It uses only as much of a source as the model had read, so a batch gives what a stream gives.
    """

    def __init__(self, model: Model) -> None:
        self._model, self._lang = model, without_region(model.target_lang)
        self._count = 0  # of the source words in earlier sentences
        self._space = ""  # before the next sentence
        self._spells_in_digits = any(map(str.isdigit, model.target_vocabulary.words[:COMMONEST]))
        self._start_sentence()

    def write(self, token: str, read: int, source: Source) -> list[Piece]:
        """The model wrote `token` when it had read so many of the source's tokens."""
        self._known = [each for each in source.copied if each.place < read]
        self._write_stop()
        is_in_compound = "@-@" in (token, *self._tokens[-1:])
        for each in self._known:
            closer = each.within and self._closer(each.within)
            ends_pair = closer and closer.placeholder and closer.place == each.place  # as in "Go!"
            is_due = each.place <= len(self._tokens) and not (is_in_compound or ends_pair)
            if is_due and not each.placeholder:
                self._copy(each)
        if stood_for := {
            c: rest for c in self._known if (rest := self._after(c, token)) is not None
        }:
            copied = next((c for c in stood_for if c not in self._done), next(iter(stood_for)))
            self._copy(copied)
            if len(rest := stood_for[copied]) > ENDING and rest.isalpha():
                self._set(self._recased(rest))
        elif token in STOPS:
            # What has not been read yet may still have to come before it.
            self._stop = token
            if (place := _place_of_stop(source.tokens[:read])) is not None:
                self._stop = source.ellipses.get(place, token)
                self._write_stop(place)
        elif not self._is_made_up(token, source.tokens[:read]):
            self._set(self._form(token, read, source), is_hyphen=token == "@-@")
        self._tokens.append(token)
        return self._pieces(self._count + source.counts[read - 1])

    def end(self, end: End, source: Source) -> list[Piece]:
        """Whatever the model left out is still written."""
        self._known, last = source.copied, len(source.tokens)
        if self._stop:
            place = _place_of_stop(source.tokens)
            place = last if place is None else place
            self._stop = source.ellipses.get(place, self._stop)
            self._write_stop(place)
        self._copy_up_to(last)
        while self._open:  # those that waited for a pair that a later sentence may close
            self._close(self._open.pop())
        self._open_marks()
        self._count += source.count
        self._texts.append(end.value)
        pieces = self._pieces(self._count)
        if end is End.LINE:
            self._space = ""
        elif self._has_text and self._lang not in scripts.UNSPACED:
            self._space = " "
        self._start_sentence()
        return pieces

    def _start_sentence(self) -> None:
        self._typesetter = Typesetter(self._lang)
        self._tokens: list[str] = []
        self._texts: list[str] = []  # not yet given out
        self._known = list[Copied]()  # as far as the model has read
        self._done: set[Copied] = set()
        self._open: list[Copied] = []  # the marks that are not closed yet
        self._unwritten: list[Copied] = []  # of those, until a word follows
        self._stop = ""  # held back
        self._has_text, self._wants_capital = False, True

    def _pieces(self, delay: int) -> list[Piece]:
        texts, self._texts = self._texts, []
        return [Piece(word, delay) for text in texts for word in re.findall(" ?[^ ]+(?: $)?", text)]

    def _after(self, copied: Copied, token: str) -> str | None:
        """What the token adds to this copy's placeholder, or None if it is not that."""
        if not (word := copied.placeholder):
            return None
        if self._model.target_vocabulary.is_pretrained:  # it may inflect a stand-in, or compound it
            word = STAND_INS[word].lower()
        return token.removeprefix(word) if token.startswith(word) else None

    def _is_made_up(self, token: str, shown: list[str]) -> bool:
        if self._model.target_vocabulary.is_pretrained and token in GUESSED_NAMES:
            return token not in shown
        is_mark = token in NOT_SHOWN or "&quot;" in token
        if is_mark or not any(map(str.isdigit, token)):
            return is_mark
        return not self._spells_in_digits or any(re.search(r"\d", c.text) for c in self._known)

    def _write_stop(self, place: int = -1) -> None:
        """After all that stands before `place` in the source."""
        if stop := self._stop:
            self._copy_up_to(place)
            self._stop = ""
            self._set(stop)
            self._wants_capital = True

    def _copy_up_to(self, place: int) -> None:
        for each in self._known:
            if each.place <= place:
                self._copy(each)

    def _copy(self, copied: Copied) -> None:
        if copied in self._done:
            return
        self._done.add(copied)
        skipped, mark = [], copied.within  # the model may have left out a mark that is open here
        while mark and mark not in self._done:
            skipped.append(mark)
            mark = mark.within
        for mark in reversed(skipped):
            self._copy(mark)
        if opener := copied.opener:
            # A pair holds all that it held in the source, and so do the pairs inside it.
            for each in self._known[opener.number : copied.number]:
                self._copy(each)
            inside = range(opener.number + 1, copied.number)
            self._open = [c for c in self._open if c.number not in inside or self._closer(c)]
            # It waits for any pair that the translation has opened inside it.
            while self._open and self._closer(self._open[-1]) in self._done:
                self._close(self._open.pop())
        elif copied.kind is Kind.OPEN:
            self._open.append(copied)
            self._unwritten.append(copied)
        elif copied.kind is Kind.CLOSE or re.fullmatch(TAG, copied.text):
            self._open_marks()
            self._add(self._typesetter.mark(copied.text, opens=False))
        elif copied.kind is Kind.NUMBER:
            self._set(
                local_number(copied.text, without_region(self._model.source_lang), self._lang)
            )
        elif copied.text.isalpha() and copied.text.islower():  # it may be a German noun
            self._set(self._capitalised(self._recased(copied.text)))
        else:
            self._set(copied.text)

    def _close(self, opener: Copied) -> None:
        if not (closer := self._closer(opener)):
            if opener.text == "'":  # a later sentence would take its closer for an apostrophe
                self._open_marks()
                self._add(self._typesetter.mark(opener.text, opens=False))
            return
        held_words = closer.place > opener.place + bool(opener.placeholder)
        if held_words and opener in self._unwritten and not opener.text.startswith("<"):
            self._unwritten.remove(opener)  # the translation has lost them
        else:
            self._open_marks()
            self._add(self._typesetter.mark(closer.text, opens=False))

    def _open_marks(self) -> None:
        while self._unwritten:
            self._add(self._typesetter.mark(self._unwritten.pop(0).text, opens=True))

    def _closer(self, opener: Copied) -> Copied | None:
        return opener.closer if opener.closer and opener.closer.number < len(self._known) else None

    def _form(self, token: str, read: int, source: Source) -> str:
        recaser = self._model.recaser
        if token == UNKNOWN:  # the first such stands for the first unknown word
            known = self._model.source_vocabulary
            unknown = [
                w.text
                for w, n in source.words
                if n is not None and n < read
                if source.tokens[n] not in known
            ]
            return "".join(unknown[self._tokens.count(token) :][:1]) or token
        text, place = source.forms.get(token, ("", read))
        is_telling = place < read and not (recaser and recaser.knows_well(token))
        return self._capitalised(text if is_telling else self._recased(token))

    def _recased(self, token: str) -> str:
        recaser = self._model.recaser
        return recaser.form(token, self._tokens, self._lang) if recaser else unescape(token)

    def _capitalised(self, text: str) -> str:
        is_plain = text == text.lower()  # unlike iPhone
        return scripts.capitalise(text, self._lang) if self._wants_capital and is_plain else text

    def _set(self, text: str, is_hyphen: bool = False) -> None:
        if any(map(str.isalnum, text)):
            self._wants_capital = False
        if text not in (*STOPS, ","):
            self._open_marks()
        self._add(self._typesetter.set(text, is_hyphen))

    def _add(self, text: str) -> None:
        self._texts.append(self._space + text)
        self._space, self._has_text = "", True


def _place_of_stop(tokens: list[str]) -> int | None:
    """Of the one that ends the sentence, before any closing marks."""
    places = (n for n, token in enumerate(tokens) if token not in OF_KIND[Kind.CLOSE])
    last = max(places, default=None)
    return last if last is not None and tokens[last] in STOPS else None
