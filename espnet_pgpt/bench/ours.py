"""Timing `ParallelGPT.say`, part by part."""

import resource
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch

from espnet_pgpt.ar import loop
from espnet_pgpt.bench.task import OPENING, TEXT, now, prompt
from espnet_pgpt.synthesis import speaking
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.rendering import Renderer
from espnet_pgpt.synthesis.voice import Voice

RUNS = 3
SAMPLED = {"spread": (1, 1), "history": (1, 1), "f0_spread": 1, "stride": 1}
"""The paper's sampling: a frame a step, each token drawn, and all of them read back."""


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


def time_parts(model: ParallelGPT, ref: Any, **decoding: Any) -> dict[str, float]:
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
        speech = model.say(TEXT, ref, **decoding)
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


def peak_gigabytes(device: torch.device) -> dict[str, float]:
    unit = 1 if sys.platform == "darwin" else 1024
    peak = {"peak_memory_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9}
    if device.type == "cuda":
        peak["peak_gpu_memory_gb"] = torch.cuda.max_memory_allocated(device) / 1e9
    return peak


def measure(source: str | Path, device: str | None, precision: str) -> dict[str, Any]:
    """Load a pack as `pgpt say` does and time it. The times are those of the median run."""
    model = ParallelGPT.from_pretrained(source, device, precision)
    inner, ref = model.synthesizer, prompt()
    model.say(OPENING, ref)  # so that no run pays for a library's first call
    runs = sorted((time_parts(model, ref) for _ in range(RUNS)), key=lambda run: run["total"])
    voice = model.voice(ref)
    streams = [time_stream(model, voice) for _ in range(RUNS)]
    streams.sort(key=lambda run: run["first_audio_seconds"])
    speech = runs[RUNS // 2].pop("speech")
    return {
        "device": str(inner.device),
        "threads": torch.get_num_threads(),
        "precision": inner.precision,
        "speech_seconds": speech,
        "seconds": runs[RUNS // 2],
        "sampled_seconds": time_parts(model, ref, **SAMPLED)["total"],
        "rtf": runs[RUNS // 2]["total"] / speech,
        **streams[RUNS // 2],
        **peak_gigabytes(inner.device),
    }
