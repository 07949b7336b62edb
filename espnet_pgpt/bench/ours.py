"""Timing `ParallelGPT.say`, part by part."""

import functools
import resource
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import torch

from espnet_pgpt.ar import generation, loop
from espnet_pgpt.ar.requests import Request, collate
from espnet_pgpt.bench.task import OPENING, PROMPT_SECONDS, TEXT, now, seconds
from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.synthesis import speaking
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.rendering import Renderer
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.text import espeak

RUNS = 3
MARKS, SPAN = (150, 1500), 20
"""The frames at which a step is timed, each over so many steps to either side."""


@contextmanager
def timing(owner: object, name: str, device: torch.device) -> Iterator[list[float]]:
    """Inside the block, list the seconds of each call of `owner`'s function `name`."""
    function, times = getattr(owner, name), []

    def timed(*args: Any, **kwargs: Any) -> Any:
        start = now(device)
        result = function(*args, **kwargs)
        times.append(now(device) - start)
        return result

    setattr(owner, name, timed)
    try:
        yield times
    finally:
        setattr(owner, name, function)


def time_parts(model: ParallelGPT, prompt: Any) -> dict[str, float]:
    """Return the seconds of one `say`, and of each part of it."""
    inner = model.synthesizer
    parts = {
        "prompt": (model, "voice"),
        "ar_prefix": (loop, "prefill"),
        "ar": (speaking, "generate_top"),
        "nar": (inner, "complete"),
        "flow": (Renderer, "decode"),
        "vocoder": (Renderer, "vocode"),
        "total": (model, "say"),
    }
    with ExitStack() as stack:
        times = {part: stack.enter_context(timing(*parts[part], inner.device)) for part in parts}
        speech = model.say(TEXT, prompt)
    return {part: sum(calls) for part, calls in times.items()} | {"speech": speech.seconds}


def time_stream(model: ParallelGPT, voice: Voice) -> dict[str, float]:
    """Time one `stream`, and how long a player that began with its first piece would wait."""
    device = model.synthesizer.device
    start, times, played, waited = now(device), list[float](), 0.0, 0.0
    for piece in model.stream(TEXT, voice):
        times.append(now(device) - start)
        waited = max(waited, times[-1] - times[0] - played)
        played += piece.seconds
    return {
        "first_audio_seconds": times[0],
        "first_audio_share": times[0] / times[-1],
        "stream_seconds": times[-1],
        "playback_wait_seconds": waited,
    }


def time_steps(model: Synthesizer, request: Request) -> dict[str, float]:
    """Return the milliseconds of a step of one frame at each of `MARKS`, in one forced run."""
    text, frames = request.text, MARKS[-1] + SPAN
    segments = 1 if model.ar.pointer is None else len(text)
    request = replace(request, durations=text.new_full((segments,), -(-frames // segments)))
    forced, times = generation.begin(model.ar, [request], model.samplers(model.decoding)), {}
    for mark in MARKS:
        forced.run(mark - SPAN - forced.frames)
        span = seconds(functools.partial(forced.run, 2 * SPAN), model.device)
        times[str(mark)] = 1000 * span / (2 * SPAN)
    return times


def step_bytes(model: Synthesizer, positions: int) -> int:
    """Return what a step must read: the layers' and heads' weights, and the KV cache."""
    ar = model.ar
    cached = 2 * ar.config.layers * positions * ar.config.width
    if ar.exported is not None:
        return ar.exported.nbytes + cached * ar.exported.kv_dtype.itemsize
    weights = [*ar.transformer.parameters(), *ar.heads.parameters()]
    return sum(w.nbytes for w in weights) + cached * weights[0].itemsize


def peak_gigabytes(device: torch.device) -> dict[str, float]:
    unit = 1 if sys.platform == "darwin" else 1024
    peak = {"peak_memory_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9}
    if device.type == "cuda":
        peak["peak_gpu_memory_gb"] = torch.cuda.max_memory_allocated(device) / 1e9
    return peak


def measure(source: str | Path, device: str | None, precision: str) -> dict[str, Any]:
    """Load a pack as `pgpt say` does and time it. The times are those of the median run."""
    model = ParallelGPT.from_pretrained(source, device, precision)
    inner = model.synthesizer
    prompt = espeak.synthesize(TEXT, "en-us", 160, 50)[: PROMPT_SECONDS * espeak.FS], espeak.FS
    model.say(OPENING, prompt)  # so that no run pays for a library's first call
    runs = sorted((time_parts(model, prompt) for _ in range(RUNS)), key=lambda run: run["total"])
    voice = model.voice(prompt)
    streams = [time_stream(model, voice) for _ in range(RUNS)]
    streams.sort(key=lambda run: run["first_audio_seconds"])
    parts, memory = runs[RUNS // 2], peak_gigabytes(inner.device)
    speech = parts.pop("speech")
    frames = round(speech * FRAME_RATE)

    (job,) = speaking.plan(model.read(TEXT), voice, 0)
    together = functools.partial(
        speaking.generate_top, inner, [job] * speaking.BATCH, inner.decoding
    )
    # A run of many seconds evens out its own noise.
    batch = median(seconds(together, inner.device) for _ in range(RUNS if parts["ar"] < 2 else 1))
    text = torch.tensor(job.passage.ids, device=inner.device)
    request = Request(text, job.voice.prompt(inner.ar.prompt_frames))
    prefix, config = int(inner.ar.embed_prefix(collate([request]))[1]), inner.ar.config
    return {
        "device": str(inner.device),
        "threads": torch.get_num_threads(),
        "precision": inner.precision,
        "speech_seconds": speech,
        "seconds": parts,
        "rtf": parts["total"] / speech,
        **streams[RUNS // 2],
        **memory,
        "ar_frames_a_second": frames / (parts["ar"] - parts["ar_prefix"]),
        "ar_batch_gain": speaking.BATCH * parts["ar"] / batch,
        "ar_step_ms": time_steps(inner, request),
        "ar_step_mb": step_bytes(inner, prefix + frames // 2) / 1e6,
        "ar_shape": {
            "layers": config.layers,
            "heads": config.heads,
            "width": config.width,
            "expansion": config.expansion,
            "tokens": config.codebook_size,
            "prefix": prefix,
            "frames": frames,
        },
    }
