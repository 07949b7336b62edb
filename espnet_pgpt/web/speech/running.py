"""The server's process: its start, its log and its end."""

import asyncio
import logging
import signal
import socket
import sys
import traceback
from contextlib import closing, suppress
from typing import Any

from espnet_pgpt.errors import InputError
from espnet_pgpt.web.pages import server_of, url_of
from espnet_pgpt.web.speech.app import Service, build_app

GRACE_SECONDS = 8
"""How long answers under way may go on after a signal. Docker kills after 10."""

WARM_UP = {"en": "Read 2 zqx.", "zh": "你好2。"}
"""Each loads all of its language's front end."""


class WithoutText(logging.Formatter):
    """Gives an exception's type and place. Its message may quote a request."""

    def formatException(self, info: Any) -> str:
        return "".join([*traceback.format_tb(info[2]), info[0].__name__])


def is_news(record: logging.LogRecord) -> bool:
    return not record.exc_info or record.exc_info[0] is not asyncio.CancelledError


def warm_up(service: Service) -> None:
    """Load now what the first requests would wait for."""
    for fault in service.voices.prepare():
        print(fault, file=sys.stderr)
    for language in service.model.synthesizer.text_encoder.languages:
        with suppress(InputError):  # the model has no built-in voice
            service.batcher.submit(service.model.say, WARM_UP[language]).result()


def run(service: Service, listener: socket.socket, key: str, open_list: bool) -> None:
    """Serve until SIGINT or SIGTERM."""
    handler = logging.StreamHandler()
    handler.setFormatter(WithoutText("%(asctime)s %(message)s"))
    handler.addFilter(is_news)
    logging.basicConfig(handlers=[handler], force=True)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    app = build_app(service, key, open_list)
    server = server_of(app, headers=[], log_config=None, timeout_graceful_shutdown=GRACE_SECONDS)
    with closing(service):
        warm_up(service)
        for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises it again when it has ended
            signal.signal(number, server.handle_exit)
        print(f"Serving {len(service.voices.names())} voices at {url_of(listener)}v1", flush=True)
        server.run([listener])
