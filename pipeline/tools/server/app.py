"""The routes that serve models. On the WebSocket, each message gets exactly one answer."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

from fastapi import (
    FastAPI,
    HTTPException,
    Request,
    Response,
    WebSocket,
    WebSocketDisconnect,
    status,
)
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from pydantic import ValidationError

from simmt import __version__
from simmt.common.errors import InputError
from simmt.model import TextStream
from simmt.model.text.reader import may_end_sentence
from simmt.pipeline.tools.server.limits import add_refusals, count_words, first_problem, too_large
from simmt.pipeline.tools.server.messages import (
    About,
    Batch,
    Fragment,
    PictureDescription,
    Refusal,
    Released,
    StreamChoices,
    Translations,
)
from simmt.pipeline.tools.server.service import Service, translated

PROTOCOL = """
Streams use a WebSocket, which OpenAPI cannot describe. Connect to `/stream?wait_k=2`; `model`,
`policy`, `picture` and `description` are as in `/translate`, but a model that has learnt a policy
uses that one by default. Send `{"text": "any fragment"}`, and add `"finish": true` to end a
sentence. Each message gets one answer, with what it released as `text`, `words` and `delays`, and
the source words that it completed as `read`. Of those, `ignored` came after the model had ended its
sentence. `may_end` says that the last word, such as "U.S.", may have ended a sentence: go on, or
finish it. With `attention=true` in the address, `attention` has each read word's weights over the
picture's regions, or over the description's words, which are `labels`. A refusal is `{"status",
"detail"}`, and closes the stream.
"""
UP_TO_A_SPACE = re.compile(r"\S+\s*|\s+")
FAREWELL_SECONDS = 1
LATEST_CHARACTERS = 100  # of a stream, in which to look for a sentence's end
REASON_BYTES = 123  # all that a closing frame holds
WEB = Path(__file__).parent / "web"
REPORT_SCRIPTS = "simmt.pipeline.report", "web/scripts"  # for the files that WEB lacks: dom.js
PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:"}
FILE_AS_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


def make_app(service: Service, samples: Sequence[Path]) -> FastAPI:
    app = FastAPIOffline(
        title="simmt",
        summary="Simultaneous translation, with or without a picture.",
        description=PROTOCOL,
        version=__version__,
        docs_url=None,
        redoc_url=None,
        static_url="/swagger",
        servers=[{"url": "."}],
        responses={"4XX": {"model": Refusal, "description": "A refusal"}},
    )
    app.mount("/web", StaticFiles(directory=WEB, packages=[REPORT_SCRIPTS]))
    add_refusals(app, '{"text": ["A dog runs."], "wait_k": 2}')
    descriptions = [model.describe() for model in service.models]

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(WEB / "index.html", headers=PAGE_HEADERS)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        """Its addresses are relative, so that it also works behind a proxy with a path."""
        return get_swagger_ui_html(
            title="simmt's API",
            openapi_url="openapi.json",
            swagger_js_url="swagger/swagger-ui-bundle.js",
            swagger_css_url="swagger/swagger-ui.css",
            swagger_favicon_url="swagger/favicon.png",
            # The validator is on another host, and deep links would each cost a press of Back.
            swagger_ui_parameters={"validatorUrl": None, "deepLinking": False},
        )

    @app.post("/translate")
    async def translate(batch: Batch, request: Request) -> Translations:
        """Translate raw texts, as a stream would under that policy. Punctuation counts as words."""
        return await service.translate(batch, request.is_disconnected)

    @app.websocket("/stream")
    async def stream(socket: WebSocket) -> None:
        await serve_stream(socket, service)

    @app.post("/pictures", openapi_extra=FILE_AS_BODY)
    async def add_picture(request: Request) -> PictureDescription:
        """Find the regions of a picture, whose file is the whole body. Recent ones are kept."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise InputError("Send the file as the body, not in a form: curl --data-binary @FILE.")
        return (await service.add_picture(await request.body())).description

    @app.get("/pictures/{picture}", response_class=Response)
    async def preview(picture: str) -> Response:
        """A small JPEG copy of a picture that was sent."""
        return Response(service.pictures[picture].preview, media_type="image/jpeg")

    @app.get("/samples/{number}", response_class=FileResponse)
    async def sample(number: int) -> FileResponse:
        """One of the pictures that the page offers."""
        if not (0 <= number < len(samples) and samples[number].is_file()):
            raise HTTPException(HTTPStatus.NOT_FOUND, f"There is no sample {number}. See /about.")
        return FileResponse(samples[number], headers={"Cache-Control": "no-cache"})

    @app.get("/about")
    async def about() -> About:
        """The models, the samples and the limits."""
        names = [path.name for path in samples]
        return About(models=descriptions, samples=names, limits=service.limits)

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        """Answers once the models are loaded, with the number of open streams."""
        return {"status": "ok", "streams": service.streams.taken}

    return app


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
    model, regions = await service.model_and_regions(choices, service.streams)
    labels = None
    if choices.attention and model.detector and model.needs_description:
        labels = model.detector.words(choices.description or "")
    translator, policy = model.translator, choices.policy
    if choices.wait_k is None and policy is None and translator.tokenised.has_learnt_policy:
        policy = translator.tokenised.simultaneous_policy
    open_stream = partial(translator.stream, choices.wait_k, regions, policy=policy)
    stream: TextStream = await run(open_stream)
    unfinished, latest, words = "", "", 0
    while True:
        await asyncio.sleep(0)  # messages that have piled up must not keep the loop to themselves
        async with asyncio.timeout(limits.idle_seconds):
            fragment = _fragment(await socket.receive())
        words -= count_words(unfinished)  # its last word may go on
        words += count_words(unfinished + fragment.text)
        if words > limits.words:
            raise too_large(f"A stream may have {limits.words:,} words. Open another.")
        unfinished = limits.check_sentences(unfinished + fragment.text, "this stream")
        latest = (latest + fragment.text)[-LATEST_CHARACTERS:]

        chunks, known, ignored = [], len(stream.source_words), len(stream.ignored_words)
        for word in UP_TO_A_SPACE.findall(fragment.text):  # other streams have a turn in between
            chunks += await run(stream.push, word)
        if fragment.finish:
            chunks += await run(stream.finish)
            unfinished = latest = ""
        answer = Released(
            **dict(translated(chunks)),
            read=stream.source_words[known:],
            ignored=stream.ignored_words[ignored:],
            may_end=may_end_sentence(latest, translator.source_lang),
            attention=await run(stream.attention, known) if choices.attention else None,
            labels=labels,
        )
        async with asyncio.timeout(limits.idle_seconds):  # a client may also stop reading
            await socket.send_text(answer.model_dump_json(exclude_defaults=True))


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
