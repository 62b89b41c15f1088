"""`simmt translate --live`: each word is printed as soon as the policy releases it."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from simmt.common.errors import InputError
from simmt.model import Stream, TextStream, TextTranslation, Translation
from simmt.model.text.reader import End, Reader
from simmt.pipeline.cli.text import STDIN, print_now


class TokenStream:
    """One raw line in, and out the tokens that `--tokens` gives it."""

    def __init__(self, stream: Stream, lang: str) -> None:
        self._stream, self._space = stream, ""
        self._reader = Reader(lang, splits=False, refuses_subwords=True)

    @property
    def translation(self) -> Translation:
        return self._stream.translation

    def push(self, fragment: str) -> list[str]:
        return self._spaced(self._released(fragment))

    def finish(self) -> list[str]:
        return self._spaced(self._released("", ended=True) + self._stream.finish())

    def _released(self, fragment: str, ended: bool = False) -> list[str]:
        chunks = (item for item in self._reader.read(fragment, ended) if not isinstance(item, End))
        return [
            token for words in chunks for word in words for token in self._stream.push(word.token)
        ]

    def _spaced(self, tokens: list[str]) -> list[str]:
        if not tokens:
            return []
        space, self._space = self._space, " "
        return [space + " ".join(tokens)]


def translate_live(
    fragments: Iterable[str], open_line: Callable[[int], TextStream | TokenStream]
) -> Iterator[Translation | TextTranslation]:
    """Yields each translation once it is printed. `open_line` is given the line's number."""
    number, stream = 0, None
    for part in _parts(fragments):
        if not stream:
            stream = open_line(number := number + 1)
        try:
            released = stream.finish() if part == "\n" else stream.push(part)
        except InputError as error:
            print_now("\n")
            raise InputError(f"{STDIN}, line {number}: {error}") from None
        print_now("".join(released))
        if part == "\n":
            print_now("\n")
            yield stream.translation
            stream = None
    if stream:
        print_now("".join(stream.finish()) + "\n")
        yield stream.translation


def _parts(fragments: Iterable[str]) -> Iterator[str]:
    """No more than a word at a time, so that none waits for the work on those after it."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    for fragment in chain(fragments, [None]):
        text = newlines.decode(fragment or "", final=fragment is None)
        yield from (match[0] for match in re.finditer(r"\n|[^ \n]+ ?| ", text))
