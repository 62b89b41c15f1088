"""The WebSocket. Each message of a client gets exactly one answer."""

import asyncio
import re
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Any

from fastapi import HTTPException, WebSocket, WebSocketDisconnect, status
from pydantic import ValidationError

from simmt.common.errors import InputError
from simmt.model import TextStream
from simmt.pipeline.server.limits import count_words, too_large
from simmt.pipeline.server.messages import Fragment, Released, StreamChoices, first_problem
from simmt.pipeline.server.service import Service, translated

PROTOCOL = """
Streams use a WebSocket, which OpenAPI cannot describe. Connect to `/stream?wait_k=2`; `model`,
`policy` and `picture` are as in `/translate`. Send `{"text": "any fragment"}`, and add
`"finish": true` to end a sentence. Each message gets one answer, with what it released as `text`,
`words` and `delays`, and the source words that it completed as `read`. With `attention=true` in the
address, `attention` has each of those words' weights over the picture's regions. A refusal is
`{"status", "detail"}`, and closes the stream.
"""
UP_TO_A_SPACE = re.compile(r"\S+\s*|\s+")
FAREWELL_SECONDS = 1
REASON_BYTES = 123  # all that a closing frame holds


async def serve_stream(socket: WebSocket, service: Service) -> None:
    await socket.accept()
    seconds = service.limits.idle_seconds
    try:
        with service.streams.take():
            await _converse(socket, service)
    except WebSocketDisconnect:
        pass
    except TimeoutError:
        detail = f"This stream stood still for {seconds:g} s. Open another."
        await _refuse(socket, HTTPStatus.REQUEST_TIMEOUT, detail)
    except InputError as error:
        await _refuse(socket, HTTPStatus.UNPROCESSABLE_ENTITY, str(error))
    except HTTPException as error:
        await _refuse(socket, error.status_code, error.detail)


async def _converse(socket: WebSocket, service: Service) -> None:
    limits, run = service.limits, service.streams.run
    try:
        choices = StreamChoices.model_validate(dict(socket.query_params))
    except ValidationError as error:
        raise InputError(
            first_problem(error.errors(), "an address like /stream?wait_k=2")
        ) from None
    model, regions = service.model_and_regions(choices)
    open_stream = partial(model.translator.stream, choices.wait_k, regions, policy=choices.policy)
    stream: TextStream = await run(open_stream)
    unfinished, words = "", 0
    while True:
        await asyncio.sleep(0)  # messages that have piled up must not keep the loop to themselves
        async with asyncio.timeout(limits.idle_seconds):
            fragment = _fragment(await socket.receive())
        words -= count_words(unfinished)  # its last word may go on
        words += count_words(unfinished + fragment.text)
        if words > limits.words:
            raise too_large(f"A stream may have {limits.words:,} words. Open another.")
        unfinished = limits.check_sentences(unfinished + fragment.text, "this stream")

        pieces, known = [], len(stream.source_words)
        for word in UP_TO_A_SPACE.findall(fragment.text):  # other streams have a turn in between
            pieces += await run(stream.push, word)
        if fragment.finish:
            pieces += await run(stream.finish)
            unfinished = ""
        read = stream.source_words[known:]
        attention = await run(stream.attention, known) if choices.attention else None
        answer = Released(**dict(translated(pieces)), read=read, attention=attention)
        async with asyncio.timeout(limits.idle_seconds):  # a client may also stop reading
            await socket.send_text(answer.model_dump_json())


def _fragment(message: Any) -> Fragment:
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    try:
        return Fragment.model_validate_json(message.get("text") or message.get("bytes") or "")
    except ValidationError as error:
        example = 'a message like {"text": "A dog ", "finish": false}'
        raise InputError(first_problem(error.errors(), example)) from None


async def _refuse(socket: WebSocket, code: int, detail: str) -> None:
    is_busy = code == HTTPStatus.SERVICE_UNAVAILABLE
    closing = status.WS_1013_TRY_AGAIN_LATER if is_busy else status.WS_1008_POLICY_VIOLATION
    with suppress(WebSocketDisconnect, TimeoutError):
        async with asyncio.timeout(FAREWELL_SECONDS):
            await socket.send_json({"status": code, "detail": detail})
            await socket.close(closing, detail.encode()[:REASON_BYTES].decode(errors="ignore"))
