"""Serving a page of `static` to browsers."""

import errno
import socket
from collections.abc import Sequence
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from espnet_pgpt.errors import InputError

STATIC = Path(__file__).with_name("static")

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


def server_of(app: FastAPI) -> uvicorn.Server:
    """Return a server that logs no request, so no address, link or text."""
    config = uvicorn.Config(app, log_level="warning", headers=HEADERS, timeout_graceful_shutdown=2)
    return uvicorn.Server(config)
