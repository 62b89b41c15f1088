"""Raw text, translated as it arrives."""

from collections.abc import Callable, Iterable

from torch import Tensor

from simmt.model.stream import Stream
from simmt.model.text.reader import End, Reader, Word
from simmt.model.text.source import Knowledge, Source
from simmt.model.text.writer import Piece, TextTranslation, Writer


class TextStream:
    """Any number of sentences, in any fragments. Open it with `TextTranslator.stream`."""

    def __init__(
        self,
        reader: Reader,
        knowledge: Knowledge,
        writer: Writer,
        open_sentence: Callable[[], Stream],
        attend: Callable[[list[str]], Tensor] | None,
    ) -> None:
        self._reader, self._knowledge, self._writer = reader, knowledge, writer
        self._open_sentence, self._attend = open_sentence, attend
        self._sentence: Stream | None = open_sentence()  # so that bad arguments show at once
        self._sources = [Source(knowledge)]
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
        """The attention of each of `source_words[start:]` over the regions, if there is any.

        The words of a name share theirs, and a symbol that the model does not see has none.
        """
        if self._attend is None:
            return None
        rows: list[list[float]] = []
        for source in self._sources:
            if words := source.words[max(start, 0) :]:
                found = self._attend(source.tokens)
                none = [0.0] * found.shape[1]
                rows += [none if place is None else found[place].tolist() for _, place in words]
            start -= len(source.words)
        return rows

    def _release(self, items: Iterable[list[Word] | End]) -> list[Piece]:
        before = len(self._pieces)
        for item in items:
            source = self._sources[-1]
            given, listed = len(source.tokens), len(source.words)
            if isinstance(item, End):
                source.close()
            else:
                source.read(item)
            self.source_words += [" " * w.spaced + w.text for w, _ in source.words[listed:]]
            for token in source.tokens[given:]:
                self._sentence = self._sentence or self._open_sentence()
                self._write(self._sentence, self._sentence.push(token))
            if isinstance(item, End):
                self._end(item)
        return self._pieces[before:]

    def _end(self, end: End) -> None:
        source = self._sources[-1]
        if self._sentence and source.tokens:
            self._write(self._sentence, self._sentence.finish())
            self._sentence = None
        self._pieces += self._writer.end(end, source)
        if source.count:
            self._sources.append(Source(self._knowledge))

    def _write(self, sentence: Stream, tokens: list[str]) -> None:
        delays = sentence.translation.delays[-len(tokens) :] if tokens else []
        for token, delay in zip(tokens, delays, strict=True):
            self._pieces += self._writer.write(token, delay, self._sources[-1])
