"""Listening on a port, and serving an app there behind its guard."""

import ipaddress
import os
import socket
from collections.abc import Collection

import uvicorn
from starlette.types import ASGIApp

from simmt.common.errors import InputError
from simmt.pipeline.tools.server.limits import LOOPBACK_NAMES, Guard, Limits


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = socket.getaddrinfo(host, port, family)[0][4]
        listener = socket.create_server(address, family=family)
    except OSError as error:
        reason = (
            error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        )
        raise InputError(
            f"Cannot listen on port {port} of {host} ({reason}). Give another --port or --host."
        ) from None
    # Connections inherit this. Without it, a short answer can wait 40 ms for company.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def is_private(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def host_of(listener: socket.socket) -> str:
    host: str = listener.getsockname()[0]
    return f"[{host}]" if ":" in host else host


def address_of(listener: socket.socket) -> str:
    """Where others reach it. One that listens on every address is known by the machine's name."""
    host, port = listener.getsockname()[:2]
    name = socket.gethostname() if ipaddress.ip_address(host).is_unspecified else host_of(listener)
    return f"http://{name}:{port}/"


def guarded_server(
    app: ASGIApp, limits: Limits, listener: socket.socket, allowed_names: Collection[str] = ()
) -> uvicorn.Server:
    """Start it with `run([listener])`."""
    own_names = (*LOOPBACK_NAMES, host_of(listener)) if is_private(listener) else None
    allowed = [name.lower() for name in allowed_names]
    config = uvicorn.Config(
        Guard(app, limits, own_names, allowed),
        lifespan="off",
        log_level="warning",
        ws_max_size=limits.message_bytes,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)
