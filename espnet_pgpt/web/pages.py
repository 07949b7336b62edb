"""What the servers share: listening, connections, and a page of `static`."""

import asyncio
import errno
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h11
import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from uvicorn.protocols.http.h11_impl import H11Protocol

from espnet_pgpt.errors import InputError

STATIC = Path(__file__).with_name("static")

STALL_SECONDS = 120
"""A client that takes no byte of its answer for so long, or sends none of its request, is gone."""

POLICY = (
    "default-src 'self'; connect-src 'self' data:; img-src data:; media-src blob:; "
    "frame-ancestors 'none'"
)
HEADERS = [
    ("Content-Security-Policy", POLICY),
    ("Cache-Control", "no-store"),
    ("Referrer-Policy", "same-origin"),
]


def page_app(name: str, max_body_size: int) -> FastAPI:
    """Return an app that has `static/<name>.html` at its root, for the caller to add routes to."""
    app = FastAPI(openapi_url=None, max_body_size=max_body_size)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.get("/")(lambda: FileResponse(STATIC / f"{name}.html"))
    return app


def listen(host: str, ports: Sequence[int]) -> socket.socket:
    """Listen on the first of `ports` that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in ports:
        try:
            return socket.create_server((host, port), family=family)
        except (OSError, OverflowError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                raise InputError(f"Cannot listen on {host}, port {port}: {error}.") from error
    raise InputError(f"Port {ports[0]} is in use. Choose another with --port.")


def url_of(listener: socket.socket) -> str:
    """Return what to type into a browser. For every address, that is this machine's name."""
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


class Connection(H11Protocol):
    """Drops a client that stalls. uvicorn would keep its socket and its buffers for ever."""

    timer: asyncio.TimerHandle | None = None

    def watch(self) -> None:
        """Start the clock anew if it is the client's turn, to read or to send."""
        if self.timer:
            self.timer.cancel()
        unsent = self.transport.get_write_buffer_size()
        if unsent or self.conn.their_state in (h11.IDLE, h11.SEND_BODY):
            self.timer = self.loop.call_later(STALL_SECONDS, self.drop_unless_read, unsent)

    def drop_unless_read(self, unsent: int) -> None:
        if self.transport.get_write_buffer_size() < unsent:
            self.watch()
        else:
            self.transport.abort()

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)  # so that any unsent byte pauses the writing
        self.watch()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self.watch()

    def pause_writing(self) -> None:
        super().pause_writing()
        self.watch()

    def resume_writing(self) -> None:
        super().resume_writing()
        self.watch()


def server_of(app: FastAPI, **options: Any) -> uvicorn.Server:
    """Return a server that logs no request, so no address, link or text."""
    usual: dict[str, Any] = {"headers": HEADERS, "timeout_graceful_shutdown": 2, "ws": "none"}
    config = uvicorn.Config(app, http=Connection, log_level="warning", **usual | options)
    return uvicorn.Server(config)
