"""Timing `ParallelGPT.say`, part by part."""

import functools
import resource
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import torch

from espnet_pgpt.ar.generation import Request, generate
from espnet_pgpt.bench.task import OPENING, PROMPT_SECONDS, TEXT, now, seconds
from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.synthesis import speaking
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.text import espeak

RUNS = 3
MARKS, SPAN = (150, 1500), 20
"""The frames at which a step is timed, each over so many steps to either side."""


def time_parts(model: ParallelGPT, prompt: Any) -> dict[str, float]:
    """Return the seconds of one `say`, and of each part of it."""
    inner, spent = model.synthesizer, Counter[str]()
    parts = {
        "prompt": (model, "voice"),
        "ar_prefix": (inner.ar, "begin"),
        "ar": (speaking, "generate_top"),
        "nar": (inner, "complete"),
        "flow": (inner.tokenizer, "decode"),
        "vocoder": (inner, "vocode"),
    }

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            start = now(inner.device)
            result = function(*args, **kwargs)
            spent[name] += now(inner.device) - start  # type: ignore[assignment]
            return result

        return call

    with ExitStack() as stack:
        for name, (owner, method) in parts.items():
            stack.enter_context(
                mock.patch.object(owner, method, timed(name, getattr(owner, method)))
            )
        speech = timed("total", model.say)(TEXT, prompt)
    return {**spent, "speech": speech.seconds}


def time_steps(model: Synthesizer, job: speaking.Job) -> dict[str, float]:
    """Return the milliseconds of a whole step at each of `MARKS`, in one forced run."""
    text, frames = torch.tensor(job.passage.ids, device=model.device), MARKS[-1] + SPAN + 1
    segments = 1 if model.ar.pointer is None else len(text)
    durations = text.new_full((segments,), -(-frames // segments))
    request = Request(text, job.voice.prompt(model.ar.prompt_frames), 0, durations)
    ends, times = {mark + side for mark in MARKS for side in (-SPAN, SPAN)}, list[float]()
    sampler = model.sampler(model.decoding)

    def draw(*arguments: Any) -> Any:
        times.append(now(model.device) if len(times) in ends else 0.0)
        return sampler(*arguments)

    generate(model.ar, [request], draw)  # type: ignore[arg-type]
    return {str(n): 1000 * (times[n + SPAN] - times[n - SPAN]) / (2 * SPAN) for n in MARKS}


def step_bytes(model: Synthesizer, positions: int) -> int:
    """Return what a step must read: the layers' and heads' weights, and the keys and values."""
    ar, transformer = model.ar, model.ar.transformer
    floats = sum(w.nbytes for w in (*transformer.parameters(), *ar.heads.parameters()))
    value = 2 if model.precision == "bfloat16" else 4
    cache = 2 * transformer.depth * positions * transformer.heads * transformer.head_size * value
    return getattr(transformer, "nbytes", floats) + cache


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
    heard = len(job.voice.prompt(inner.ar.prompt_frames))
    prefix = 0 if inner.ar.summary else len(job.passage.ids) + 1 + heard
    transformer = inner.ar.transformer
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
        "ar_step_ms": time_steps(inner, job),
        "ar_step_mb": step_bytes(inner, prefix + frames // 2) / 1e6,
        "ar_shape": {
            "layers": transformer.depth,
            "heads": transformer.heads,
            "width": transformer.heads * transformer.head_size,
            "expansion": transformer.expansion,
            "tokens": inner.tokenizer.token_shape["codebook_size"],
            "prefix": prefix,
            "frames": frames,
        },
    }
