"""The routes."""

from collections.abc import Sequence
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, HTTPException, Request, Response, WebSocket
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from simmt.common.errors import InputError
from simmt.pipeline.server.messages import (
    About,
    Batch,
    PictureDescription,
    Refusal,
    Translations,
)
from simmt.pipeline.server.refusals import add_refusals
from simmt.pipeline.server.service import Service
from simmt.pipeline.server.streaming import PROTOCOL, serve_stream

WEB = Path(__file__).parent / "web"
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
        version=version("simmt"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},  # which is on another host
        responses={"4XX": {"model": Refusal, "description": "A refusal"}},
    )
    app.mount("/web", StaticFiles(directory=WEB))
    add_refusals(app, '{"text": ["A dog runs."], "wait_k": 2}')
    descriptions = [model.describe() for model in service.models]

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(WEB / "index.html", headers=PAGE_HEADERS)

    @app.post("/translate")
    async def translate(batch: Batch, request: Request) -> Translations:
        """Translate raw texts, as a stream would have. Punctuation counts as words."""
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
