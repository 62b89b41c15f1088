"""A translation's tokens as proper text, one piece for each."""

from dataclasses import dataclass

from simmt.common import scripts
from simmt.common.moses import without_region
from simmt.model.text.reader import End, Word, unescape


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
    def __init__(self, lang: str) -> None:
        self._lang = without_region(lang)
        self._before = self._read = 0
        self._last = "\n"
        self._starts = True

    def read(self, word: Word) -> None:
        self._read += 1

    def write(self, token: str, delay: int) -> list[Piece]:
        text = unescape(token)
        joined = self._last in ("\n", "@-@") or token in ("@-@", ",", ".")
        text = scripts.capitalise(text, self._lang) if self._starts else text
        self._last, self._starts = token, False
        return [Piece(" " * (not joined) + text, self._before + delay)]

    def end(self, end: End) -> list[Piece]:
        self._before, self._starts = self._read, True
        if end is End.SENTENCE:
            return []
        self._last = "\n"
        return [Piece("\n", self._read)]
