"""What a client may ask of the server, and the refusal that it gets otherwise."""

import asyncio
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from simmt.common.errors import InputError

WORD = re.compile(r"\w+|\S")  # about a Moses token, and much quicker to count
SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s")
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")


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


@dataclass
class Guard:
    """What every request passes through: who may ask, and how large and slow a body may be.

    Other sites' pages are refused, since a browser would let them reach a private server.
    """

    app: ASGIApp
    limits: Limits
    own_names: Collection[str] | None  # None on a network, where the server may have any name
    allowed_names: Collection[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        if stranger := self._stranger(headers):
            detail = f"This server does not answer to {stranger}. Start it with --allow-host NAME."
            if scope["type"] == "http":
                await JSONResponse({"detail": detail}, HTTPStatus.FORBIDDEN)(scope, receive, send)
            else:
                await send({"type": "websocket.close"})
        elif scope["type"] == "http":
            await self.app(scope, self._limited(receive, scope["path"], headers), send)
        else:
            await self.app(scope, receive, send)

    def _stranger(self, headers: Headers) -> str | None:
        host = headers.get("host", "").lower()
        origin = headers.get("origin", host).lower().rpartition("://")[2]
        if origin != host and _without_port(origin) not in self.allowed_names:
            return f"pages of {origin}"
        if self.own_names and _without_port(host) not in (*self.own_names, *self.allowed_names):
            return f"the name {host!r}"
        return None

    def _limited(self, receive: Receive, path: str, headers: Headers) -> Receive:
        limits = self.limits
        most = limits.picture_bytes if path == "/pictures" else limits.body_bytes
        refusal = too_large(f"A request to {path} may have {most:,} bytes. Send a smaller one.")
        deadline = asyncio.get_running_loop().time() + limits.idle_seconds
        size, is_whole = 0, False

        async def receive_within_limits() -> Message:
            nonlocal size, is_whole
            if is_whole:
                return await receive()
            if int(headers.get("content-length", 0)) > most:
                raise refusal
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(
                    HTTPStatus.REQUEST_TIMEOUT,
                    f"The request took over {limits.idle_seconds:g} s to arrive. Send it again.",
                    headers={"Connection": "close"},
                ) from None
            size, is_whole = size + len(message.get("body", b"")), not message.get("more_body")
            if size > most:
                raise refusal
            return message

        return receive_within_limits


def _without_port(host: str) -> str:
    name, _, port = host.rpartition(":")
    return name if port.isdecimal() else host


def add_refusals(app: FastAPI, good_body: str) -> None:
    """A bad request is answered with a sentence that says what to do."""

    @app.exception_handler(InputError)
    async def bad_input(request: Request, error: InputError) -> Response:
        return JSONResponse({"detail": str(error)}, HTTPStatus.UNPROCESSABLE_ENTITY)

    @app.exception_handler(RequestValidationError)
    async def bad_form(request: Request, error: RequestValidationError) -> Response:
        example = f"{good_body} with Content-Type: application/json"
        problem = first_problem(error.errors(), example if request.method == "POST" else "a number")
        return await bad_input(request, InputError(problem))

    @app.exception_handler(ClientDisconnect)
    async def gone(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=HTTPStatus.BAD_REQUEST)


def first_problem(errors: Sequence[Mapping[str, Any]], example: str) -> str:
    """One of pydantic's errors as a sentence, which does not repeat the client's whole input."""
    error = errors[0]
    field = ".".join(str(part) for part in error["loc"] if part != "body")
    if error["type"] == "json_invalid":
        return f"This is not a JSON object ({error['ctx']['error']}). Send {example}."
    if not field:
        return f"This is not a JSON object. Send {example}."
    return f"The field {field[:80]!a} is wrong. {error['msg']}. Send {example}."
