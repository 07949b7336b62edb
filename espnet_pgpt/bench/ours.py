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

from espnet_pgpt.ar import generation
from espnet_pgpt.bench.task import OPENING, PROMPT_SECONDS, TEXT, now, seconds
from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.synthesis import speaking
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.synthesizer import Synthesizer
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
        "ar_prefix": (generation, "prefill"),
        "ar": (speaking, "generate_top"),
        "nar": (inner, "complete"),
        "flow": (inner.tokenizer, "decode"),
        "vocoder": (inner, "vocode"),
        "total": (model, "say"),
    }
    with ExitStack() as stack:
        times = {part: stack.enter_context(timing(*parts[part], inner.device)) for part in parts}
        speech = model.say(TEXT, prompt)
    return {part: sum(calls) for part, calls in times.items()} | {"speech": speech.seconds}


def time_steps(model: Synthesizer, request: generation.Request) -> dict[str, float]:
    """Return the milliseconds of a whole step at each of `MARKS`, in one forced run."""
    text, frames = request.text, MARKS[-1] + SPAN + 1
    segments = 1 if model.ar.pointer is None else len(text)
    durations = text.new_full((segments,), -(-frames // segments))
    ends, times = {mark + side for mark in MARKS for side in (-SPAN, SPAN)}, list[float]()
    sampler = model.sampler(model.decoding)

    def draw(*arguments: Any) -> Any:
        times.append(now(model.device) if len(times) in ends else 0.0)
        return sampler(*arguments)

    generation.generate(model.ar, [replace(request, durations=durations)], draw)  # type: ignore[arg-type]
    return {str(n): 1000 * (times[n + SPAN] - times[n - SPAN]) / (2 * SPAN) for n in MARKS}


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
    parts, memory = runs[RUNS // 2], peak_gigabytes(inner.device)
    speech = parts.pop("speech")
    frames = round(speech * FRAME_RATE)

    (job,) = speaking.plan(model.read(TEXT), model.voice(prompt), 0)
    together = functools.partial(
        speaking.generate_top, inner, [job] * speaking.BATCH, inner.decoding
    )
    # A run of many seconds evens out its own noise.
    batch = median(seconds(together, inner.device) for _ in range(RUNS if parts["ar"] < 2 else 1))
    text = torch.tensor(job.passage.ids, device=inner.device)
    request = generation.Request(text, job.voice.prompt(inner.ar.prompt_frames))
    prefix, config = int(inner.ar.embed_prefix(generation.collate([request]))[1]), inner.ar.config
    return {
        "device": str(inner.device),
        "threads": torch.get_num_threads(),
        "precision": inner.precision,
        "speech_seconds": speech,
        "seconds": parts,
        "rtf": parts["total"] / speech,
        "first_audio_seconds": seconds(
            lambda: next(model.stream(f"{OPENING} {TEXT}", prompt)), inner.device
        ),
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
