"""A translation's tokens as detokenised text, written one by one and never changed."""

import re
from dataclasses import dataclass

from simmt.common import scripts
from simmt.common.moses import without_region
from simmt.model.folder import Model
from simmt.model.text.reader import End, ends_sentence, unescape
from simmt.model.text.source import UNKNOWN, Carried, CarriedKind, Source
from simmt.model.text.typesetter import Typesetter, local_number

STOPS = (".", "!", "?")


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
        self._start_sentence()

    def write(self, token: str, read: int, source: Source) -> list[Piece]:
        """The model wrote `token` when it had read so many of the source's tokens."""
        carried = [each for each in source.carried if each.place < read]
        texts = [
            self._carry(each)
            for each in carried
            if not each.is_written
            if token in STOPS
            or (each.kind is CarriedKind.SYMBOL and each.place <= len(self._tokens))
        ]
        if stood_for := _stood_for(token, carried, source.tokens[:read]):
            texts.append(self._carry(stood_for))
        else:
            texts.append(self._set(self._form(token, read, source), is_hyphen=token == "@-@"))
        self._tokens.append(token)
        return _pieces(texts, self._count + source.counts[read - 1])

    def end(self, end: End, source: Source) -> list[Piece]:
        """Whatever the model left out is still written."""
        texts = [self._carry(each) for each in source.carried if not each.is_written]
        self._count += source.count
        if end is End.LINE:
            self._space = ""
        elif self._has_text and self._lang not in scripts.UNSPACED:
            self._space = " "
        self._start_sentence()
        return _pieces([*texts, end.value], self._count)

    def _start_sentence(self) -> None:
        self._typesetter = Typesetter(self._lang)
        self._tokens: list[str] = []
        self._has_text, self._wants_capital = False, True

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
        # A heading has capitals on "In" too.
        is_telling = not recaser.knows_well(token) if recaser else len(token) != 2
        if place >= read or not is_telling:
            text = recaser.form(token, self._tokens, self._lang) if recaser else unescape(token)
        is_plain = text == text.lower()  # unlike iPhone
        return scripts.capitalise(text, self._lang) if self._wants_capital and is_plain else text

    def _carry(self, carried: Carried) -> str:
        carried.is_written = True
        text, recaser = carried.text, self._model.recaser
        if recaser and recaser.knows_well(text):  # such as "café", if the sources never had an é
            text = recaser.form(text, self._tokens, self._lang)
        return self._set(local_number(text, without_region(self._model.source_lang), self._lang))

    def _set(self, text: str, is_hyphen: bool = False) -> str:
        if any(map(str.isalnum, text)):
            self._wants_capital = False
        self._wants_capital |= text in STOPS or bool(ends_sentence(text, "", self._lang))
        space, self._space, self._has_text = self._space, "", True
        return space + self._typesetter.set(text, is_hyphen)


def _stood_for(token: str, carried: list[Carried], read: list[str]) -> Carried | None:
    """What a stand-in's translation stands for. A model that repeats it repeats the name."""
    fitting = [each for each in carried if each.stand_in and each.stand_in.shows_in(token)]
    if waiting := [each for each in fitting if not each.is_written]:
        return waiting[0]
    if fitting and (stand_in := fitting[-1].stand_in):
        return None if read.count(stand_in.token) > len(fitting) else fitting[-1]
    return None


def _pieces(texts: list[str], delay: int) -> list[Piece]:
    return [Piece(word, delay) for text in texts for word in re.findall(" ?[^ ]+(?: $)?", text)]
