"""What the page of `pgpt demo` asks for. Nothing that it is sent outlives its request."""

import base64
import io
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import anyio.from_thread
from fastapi import Depends, FastAPI, Form, HTTPException, Request, UploadFile
from PIL import Image

from espnet_pgpt.constants import VOICE_ENDING
from espnet_pgpt.data.audio import Upload, check_speech, read_audio
from espnet_pgpt.data.encoders import StreamEncoder
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.spectrogram import picture
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.outputs import SYNTHETIC
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.text.encoder import LANGUAGES
from espnet_pgpt.web.pages import page_app

MAX_CHARACTERS = 5000
MAX_MINUTES = 30
MAX_BYTES = 500_000_000
MAX_JOBS = 8
"""One runs, and the others wait."""

PICTURED_SECONDS = 60
EXAMPLES = {
    "en": "Good morning, and welcome. Shall we walk down to the river?",
    "zh": "早上好，欢迎光临。我们去河边走走吧？",
}


def named(sent: UploadFile | None) -> Upload | None:
    """A large upload is spooled to a file with no name, which even a kill leaves nothing of."""
    return Upload(sent.filename or "The recording", sent.file) if sent else None


def reference(sent: UploadFile | None) -> Upload | Voice | None:
    if not (upload := named(sent)) or not upload.name.lower().endswith(VOICE_ENDING):
        return upload
    descriptor = Path(f"/dev/fd/{upload.file.fileno()}")  # safetensors opens only paths
    try:
        return Voice.read(descriptor)
    except InputError as error:
        raise InputError(str(error).replace(str(descriptor), upload.name)) from error


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def check_connected(request: Request) -> None:
    if anyio.from_thread.run(request.is_disconnected):
        raise HTTPException(499, "The page was closed, or its request cancelled.")


def collect(stream: Iterable[Speech], request: Request) -> Speech:
    pieces = []
    for piece in stream:
        pieces.append(piece)
        check_connected(request)
    return Speech.join(pieces)


def present(speech: Speech, voice: Upload | None) -> dict[str, Any]:
    wav = StreamEncoder("wav", speech.fs, {"comment": SYNTHETIC}, speech.fs, at_hand=True)
    audio = wav.encode(speech.samples) + wav.finish()
    pixels = picture(speech.samples[: PICTURED_SECONDS * speech.fs], speech.fs)
    Image.fromarray(pixels).save(image := io.BytesIO(), "PNG")
    return {
        "audio": data_url("audio/wav", audio),
        "spectrogram": data_url("image/png", image.getvalue()),
        "seconds": speech.seconds,
        "pictured": min(speech.seconds, PICTURED_SECONDS),
        "voice": voice and voice.name,
    }


def same_origin(request: Request) -> None:
    """Refuse another site's page, also one that has pointed its own name at loopback."""
    origin = urlsplit(request.headers.get("origin", ""))
    # Browsers send this only to localhost and over HTTPS, where no name can be rebound.
    if not any(origin) or request.headers.get("sec-fetch-site") == "same-origin":
        return
    address = request.scope["server"][0]
    ours = "localhost", address, socket.gethostname().lower()
    rebound = ip_address(address).is_loopback and origin.hostname not in ours
    if rebound or origin.netloc != request.url.netloc:
        raise HTTPException(403, "Only the demo's own page may use it.")


def build_app(model: ParallelGPT, seed: int) -> FastAPI:
    app = page_app("demo", MAX_BYTES)
    places, running = threading.Semaphore(MAX_JOBS), threading.Lock()

    @contextmanager
    def turn(request: Request) -> Iterator[None]:
        """Wait for the model, and report bad input."""
        if not places.acquire(blocking=False):
            raise HTTPException(503, f"{MAX_JOBS} requests are waiting. Try again in a minute.")
        try:
            with running:
                check_connected(request)
                yield
        except InputError as error:
            raise HTTPException(400, str(error)) from error
        finally:
            places.release()

    @app.get("/settings")
    def settings() -> dict[str, Any]:
        languages = model.synthesizer.text_encoder.languages
        return {
            "languages": [LANGUAGES[language] for language in languages],
            "text": EXAMPLES[languages[0]],
            "speed": model.synthesizer.decoding.speed,
            "seed": seed,
            "max_bytes": MAX_BYTES,
        }

    @app.post("/say", dependencies=[Depends(same_origin)])
    def say(
        request: Request,
        text: Annotated[str, Form()] = "",
        voice: UploadFile | None = None,
        speed: Annotated[float, Form()] = model.synthesizer.decoding.speed,
        seed: Annotated[int, Form()] = seed,
    ) -> dict[str, Any]:
        text = text.replace("\r\n", "\n")  # as a form sends every line end
        if len(text) > MAX_CHARACTERS:
            raise HTTPException(
                413,
                f"This page speaks up to {MAX_CHARACTERS:,} characters. For more, use pgpt say.",
            )
        with turn(request):
            stream = model.stream(text, reference(voice), seed, chunked=False, speed=speed)
            return present(collect(stream, request), named(voice))

    @app.post("/convert", dependencies=[Depends(same_origin)])
    def convert(
        request: Request,
        source: UploadFile | None = None,
        voice: UploadFile | None = None,
        seed: Annotated[int, Form()] = seed,
    ) -> dict[str, Any]:
        with turn(request):
            if not (upload := named(source)):
                raise InputError("Record or upload the speech to convert.")
            samples = read_audio(upload, model.fs, 60 * MAX_MINUTES + 1)
            if len(samples) > 60 * MAX_MINUTES * model.fs:
                raise InputError(f"{upload} lasts over {MAX_MINUTES} minutes. Use pgpt convert.")
            check_speech(samples, upload.name)
            stream = model.convert_stream((samples, model.fs), reference(voice), seed)
            return present(collect(stream, request), named(voice))

    return app
