"""What a client may ask of the server, and the refusal that it gets otherwise."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import HTTPException

WORD = re.compile(r"\w+|\S")  # about a Moses token, and much quicker to count
SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s")


@dataclass(frozen=True)
class Limits:
    streams: int = 64  # open at once
    idle_seconds: float = 60  # that a stream may be silent for, and that a body may take
    body_bytes: int = 1_000_000
    message_bytes: int = 16_000
    picture_bytes: int = 20_000_000
    picture_pixels: int = 52_000_000  # a phone's 50-megapixel camera fits
    pictures: int = 256  # kept; the one that was used longest ago makes room
    sentence_words: int = 200
    sentence_characters: int = 2000
    words: int = 20_000  # in a request, or in the life of a stream
    texts: int = 2000  # in a request
    batches: int = 64  # requests to translate that are being answered, or are waiting
    detections: int = 8  # the same, of pictures

    def check_sentences(self, text: str, place: str) -> str:
        """Returns the start of a sentence that the text leaves unfinished."""
        for sentence in SENTENCE_END.split(text):
            if len(sentence) > self.sentence_characters:
                most = f"{self.sentence_characters:,} characters"
            elif count_words(sentence) > self.sentence_words:
                most = f"{self.sentence_words:,} words"
            else:
                continue
            raise too_large(f"A sentence of {place} is over the limit of {most}. Split it.")
        return sentence


def count_words(text: str) -> int:
    """A line break counts as one, since it is answered like one."""
    return len(WORD.findall(text)) + text.count("\n")


def too_large(message: str) -> HTTPException:
    return HTTPException(413, message)


class Places:
    """A number of places, for which nobody queues. Only the event loop may use it."""

    def __init__(self, count: int, what: str) -> None:
        self._count, self._what = count, what
        self.taken = 0

    @contextmanager
    def take(self) -> Iterator[None]:
        if self.taken >= self._count:
            raise HTTPException(
                HTTPStatus.SERVICE_UNAVAILABLE,
                f"The server is at its limit of {self._count:,} {self._what}. Try again shortly.",
                headers={"Retry-After": "1"},
            )
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1
