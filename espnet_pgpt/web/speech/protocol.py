"""OpenAI's speech API: its request, its errors and its server-sent events."""

import base64
import json
from collections.abc import Mapping
from typing import Any, Literal

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator
from starlette.exceptions import HTTPException as AnyHTTPException
from starlette.requests import ClientDisconnect

from espnet_pgpt.text.documents.ssml import LIMITS

MAX_CHARACTERS = 4096
MAX_BODY_BYTES = 2**17
"""Room for `input` and `instructions` at their longest, with every character escaped."""

OPENAI_VOICES = "alloy ash ballad cedar coral echo fable marin nova onyx sage shimmer verse".split()


class Refusal(HTTPException):
    """`param` is the field at fault, if any."""

    def __init__(
        self,
        status: int,
        message: str,
        code: str,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, message, headers)
        self.code, self.param = code, param


async def error_response(_: Request, error: Exception) -> JSONResponse:
    if not isinstance(error, AnyHTTPException):
        error = HTTPException(500, "The server failed. Its log tells where.")
    content = {
        "message": error.detail,
        "type": "invalid_request_error" if error.status_code < 500 else "server_error",
        "param": getattr(error, "param", None),
        "code": getattr(error, "code", None),
    }
    return JSONResponse({"error": content}, error.status_code, error.headers)


class SpeechRequest(BaseModel):
    """The last three fields are ours. Others, such as `model` and `instructions`, are ignored."""

    input: str = Field(max_length=MAX_CHARACTERS)
    voice: str = Field(max_length=255)
    response_format: Literal["mp3", "opus", "aac", "flac", "wav", "pcm"] = "mp3"
    stream_format: Literal["audio", "sse"] = "audio"
    speed: float | None = Field(None, ge=0.25, le=4)
    pitch: float = Field(1.0, ge=LIMITS["pitch"][0], le=LIMITS["pitch"][1])
    volume: float = Field(1.0, ge=LIMITS["volume"][0], le=LIMITS["volume"][1])
    seed: int | None = None

    @model_validator(mode="before")
    @classmethod
    def without_nulls(cls, fields: Any) -> Any:
        is_object = isinstance(fields, dict)
        return {k: v for k, v in fields.items() if v is not None} if is_object else fields

    @field_validator("voice", mode="before")
    @classmethod
    def by_id(cls, voice: Any) -> Any:
        return voice.get("id") if isinstance(voice, dict) else voice


async def read_body(request: Request) -> bytearray:
    """Starlette's own limit would answer in plain text."""
    too_large = Refusal(413, f"The body is over {MAX_BODY_BYTES:,} bytes.", "body_too_large")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise too_large
    except ClientDisconnect:
        raise Refusal(400, "The body was cut short.", "invalid_body") from None
    return body


async def read_request(request: Request) -> SpeechRequest:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind != "application/json":  # any other, a web page's form could send
        raise Refusal(415, "Send the header `Content-Type: application/json`.", "invalid_body")
    try:
        return SpeechRequest.model_validate_json(await read_body(request))
    except ValidationError as error:
        fault = error.errors()[0]
        param = str(fault["loc"][0]) if fault["loc"] else None
        code = "invalid_value" if param else "invalid_body"
        raise Refusal(400, f"{param or 'The body'}: {fault['msg']}.", code, param) from None


def event(kind: str, **fields: Any) -> bytes:
    return f"data: {json.dumps({'type': kind, **fields})}\n\n".encode()


def delta_event(audio: bytes) -> bytes:
    return event("speech.audio.delta", audio=base64.b64encode(audio).decode())


def done_event(symbols: int, frames: int) -> bytes:
    usage = {"input_tokens": symbols, "output_tokens": frames, "total_tokens": symbols + frames}
    return event("speech.audio.done", usage=usage)
