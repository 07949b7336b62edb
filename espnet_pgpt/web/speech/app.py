"""The server's routes, and a request's way from text to bytes."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, closing, suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.responses import StreamingResponse
from starlette.exceptions import HTTPException
from starlette.types import Send

from espnet_pgpt.constants import count_frames
from espnet_pgpt.data.audio import Samples
from espnet_pgpt.data.encoders import STREAM_FORMATS, STREAM_FS, StreamEncoder, waits_for_length
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.batching import Batcher
from espnet_pgpt.synthesis.narration import Cue, cue, restyle
from espnet_pgpt.synthesis.outputs import SYNTHETIC
from espnet_pgpt.text.documents.reading import read_document
from espnet_pgpt.text.passages import NoWords, Passage, unspeakable_words
from espnet_pgpt.web.speech.access import check_caller, check_key
from espnet_pgpt.web.speech.protocol import (
    Refusal,
    SpeechRequest,
    delta_event,
    done_event,
    error_response,
    read_request,
)
from espnet_pgpt.web.speech.voices import VoiceFolder

SKIPPED = "X-Skipped-Words"
SILENCE_SECONDS = 0.25
"""The answer to a piece with no words, which a client that cuts a reply into sentences sends."""

MODEL = {"id": "parallel-gpt", "object": "model", "created": 0, "owned_by": "espnet_pgpt"}


class Answer(StreamingResponse):
    """Ends its generator as soon as the client hangs up, or is dropped."""

    body_iterator: AsyncGenerator[bytes]

    async def stream_response(self, send: Send) -> None:
        async with aclosing(self.body_iterator):
            await super().stream_response(send)


class Service:
    """Speaks for up to `queue` requests at once. `close` it when they have ended."""

    def __init__(self, model: ParallelGPT, voices: Path | None, seed: int, queue: int) -> None:
        self.model, self.seed, self.queue, self.requests = model, seed, queue, 0
        self.batcher = Batcher(model.synthesizer)
        self.voices = VoiceFolder(model, voices, self.batcher)

    def close(self) -> None:
        self.batcher.shutdown(cancel_futures=True)

    async def place(self) -> AsyncIterator[None]:
        """Hold a place in the queue until the answer has ended."""
        if self.requests >= self.queue:
            message = f"The queue of {self.queue} requests is full. Try again."
            raise Refusal(503, message, "queue_full", headers={"Retry-After": "1"})
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1

    def read(self, text: str) -> tuple[list[Passage], int]:
        """Return a text's passages, and how many words in other scripts they leave out."""
        document, passages = read_document(text, skip_unspeakable=True), []
        with suppress(NoWords):
            passages = self.model.read(document)
        languages = self.model.synthesizer.text_encoder.languages
        return passages, len(unspeakable_words(document, languages))

    async def plan(self, asked: SpeechRequest) -> tuple[list[Cue], int]:
        """Return cues in place of `read`'s passages. All that can be wrong is found here."""
        parts = self.model.synthesizer
        cast: dict[str | None, Any] = {None: await self.voices.find(asked.voice, "voice")}
        try:
            passages, skipped = await asyncio.to_thread(self.read, asked.input)
        except InputError as error:
            raise Refusal(400, str(error), "invalid_value", "input") from None
        for name in sorted({passage.style.voice or "" for passage in passages} - {""}):
            cast[name] = await self.voices.find(name, "input")
        settings = parts.settings(speed=asked.speed or parts.decoding.speed)
        seed = self.seed if asked.seed is None else asked.seed
        passages = restyle(passages, asked.pitch, asked.volume)
        return cue(parts, passages, cast, seed, settings), skipped

    async def speak(self, cues: Sequence[Cue]) -> AsyncGenerator[Samples]:
        """A chunk is asked for only when the last was sent, so requests take turns."""
        if not cues:
            yield np.zeros(round(SILENCE_SECONDS * self.model.fs), np.float32)
        samples = 0
        for own in cues:
            with self.batcher.order(own, count_frames(samples, self.model.fs)) as order:
                is_last = False
                while not is_last:
                    piece = await asyncio.wrap_future(self.batcher.next_piece(order))
                    samples, is_last = samples + len(piece.samples), bool(piece.sentences)
                    yield piece.samples

    async def answer(self, asked: SpeechRequest, cues: Sequence[Cue]) -> AsyncGenerator[bytes]:
        fs, name, samples = self.model.fs, asked.response_format, 0
        wrap = delta_event if asked.stream_format == "sse" else bytes
        at_hand = waits_for_length(name, len(cues) <= 1)
        with closing(
            StreamEncoder(name, fs, {"comment": SYNTHETIC}, STREAM_FS, at_hand)
        ) as encoder:
            async with aclosing(self.speak(cues)) as pieces:
                async for piece in pieces:
                    samples += len(piece)
                    for start in range(0, len(piece), fs):
                        if chunk := encoder.encode(piece[start : start + fs]):
                            yield wrap(chunk)
                        await asyncio.sleep(0)  # others wait for a second's encoding at most
            if chunk := encoder.finish():
                yield wrap(chunk)
        if asked.stream_format == "sse":
            yield done_event(sum(len(c.job.passage.ids) for c in cues), count_frames(samples, fs))


def build_app(service: Service, key: str, open_list: bool = False) -> FastAPI:
    """With an empty `key`, none is asked for. Nor is it for the voices' names, with `open_list`."""

    async def caller(request: Request) -> None:
        check_caller(request, key)

    async def authorized(request: Request) -> None:
        check_key(request, key)

    app = FastAPI(
        openapi_url=None,
        dependencies=[Depends(caller)],
        exception_handlers={HTTPException: error_response, Exception: error_response},
        telemetry={"tracing": False, "metrics": False, "logs": False},  # it could hold text
    )
    api = APIRouter(prefix="/v1", dependencies=[Depends(authorized)])

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "requests": service.requests}

    @api.get("/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [MODEL]}

    @app.get("/v1/audio/voices", dependencies=[] if open_list else api.dependencies)
    async def voices() -> dict[str, Any]:
        return {"voices": [{"id": name, "name": name} for name in service.voices.names()]}

    @api.post("/audio/speech")
    async def speech(
        asked: Annotated[SpeechRequest, Depends(read_request)],
        _: Annotated[None, Depends(service.place)],
    ) -> Answer:
        kind = STREAM_FORMATS[asked.response_format].media_type
        cues, skipped = await service.plan(asked)
        return Answer(
            service.answer(asked, cues),
            headers={SKIPPED: str(skipped)},
            media_type="text/event-stream" if asked.stream_format == "sse" else kind,
        )

    app.include_router(api)
    return app
