"""What every request passes through: who may ask, and how large and slow a body may be."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from simmt.pipeline.server.limits import Limits, too_large

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")


@dataclass
class Guard:
    """Other sites' pages are refused, since a browser would let them reach a private server."""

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
