"""Raw text, translated as it arrives."""

from collections.abc import Callable, Iterable

from torch import Tensor

from simmt.model.stream import Stream
from simmt.model.text.reader import End, Reader, Word
from simmt.model.text.writer import Piece, TextTranslation, Writer


class TextStream:
    """Any number of sentences, in any fragments. Open it with `TextTranslator.stream`."""

    def __init__(
        self,
        reader: Reader,
        writer: Writer,
        open_sentence: Callable[[], Stream],
        attend: Callable[[list[str]], Tensor] | None,
    ) -> None:
        self._reader, self._writer = reader, writer
        self._open_sentence, self._attend = open_sentence, attend
        self._sentence: Stream | None = open_sentence()  # so that bad arguments show at once
        self._tokens: list[list[str]] = [[]]  # that the model read, by sentence
        self._pieces: list[Piece] = []
        self.source_words: list[str] = []  # as typed, each with any space before it

    @property
    def translation(self) -> TextTranslation:
        """All that has been written so far."""
        return TextTranslation(list(self._pieces))

    def push(self, fragment: str) -> list[Piece]:
        """Give more text. Returns the pieces that it releases."""
        return self._release(self._reader.read(fragment))

    def finish(self) -> list[Piece]:
        """End the sentence, and return the rest of its translation. Another may follow."""
        return self._release(self._reader.read("", ended=True))

    def attention(self, start: int = 0) -> list[list[float]] | None:
        """The attention of each of `source_words[start:]` over the regions, if there is any."""
        if self._attend is None:
            return None
        rows: list[list[float]] = []
        for tokens in self._tokens:
            if max(start, 0) < len(tokens):
                rows += self._attend(tokens)[max(start, 0) :].tolist()
            start -= len(tokens)
        return rows

    def _release(self, items: Iterable[Word | End]) -> list[Piece]:
        before = len(self._pieces)
        for item in items:
            if isinstance(item, Word):
                self._read(item)
                continue
            if self._sentence and self._tokens[-1]:
                self._write(self._sentence, self._sentence.finish())
                self._sentence = None
                self._tokens.append([])
            self._pieces += self._writer.end(item)
        return self._pieces[before:]

    def _read(self, word: Word) -> None:
        self._sentence = self._sentence or self._open_sentence()
        released = self._sentence.push(word.token)
        self._writer.read(word)
        self._tokens[-1].append(word.token)
        self.source_words.append(" " * word.spaced + word.text)
        self._write(self._sentence, released)

    def _write(self, sentence: Stream, tokens: list[str]) -> None:
        delays = sentence.translation.delays[-len(tokens) :] if tokens else []
        for token, delay in zip(tokens, delays, strict=True):
            self._pieces += self._writer.write(token, delay)
