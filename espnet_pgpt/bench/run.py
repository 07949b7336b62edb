"""The whole benchmark. Each part has a fresh process, so that ours' peak memory is its own."""

import io
import multiprocessing
import pkgutil
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from espnet_pgpt.utils.progress import announce

RANDOM = "The weights are random, and the length is forced."
SCALED = (
    "Frames a second leave out the prefill, `ar_prefix`, which is part of `ar`. The stream is in a "
    "ready voice. GPT-2 and F5-TTS have random weights. GPT-2 is timed halfway through the speech. "
    "On a CPU, F5-TTS's is scaled from 2 of its 32 steps. It leaves out the vocoder."
)


def call(name: str, *arguments: Any) -> Any:
    with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
        return pkgutil.resolve_name(f"{__package__}.{name}")(*arguments)


def apart(message: str, name: str, *arguments: Any) -> Any:
    announce(message)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, name, *arguments).result()


def benchmark(model: str | None, device: str | None, precision: str) -> dict[str, Any]:
    """Time a pack, or for None the paper's size."""
    with tempfile.TemporaryDirectory() as scratch:
        source = model or apart("building the model", "paper_size:write_pack", Path(scratch))
        ours = apart("timing it", "ours:measure", source, device, precision)
    peers = apart("timing its peers", "peers:measure", ours)
    notes = SCALED if model else f"{RANDOM} {SCALED}"
    return {"model": model or "paper size", **ours, **peers, "notes": notes}


def describe(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {describe(part)}" for name, part in value.items())
    return f"{value:.{2 if value < 100 else 0}f}" if isinstance(value, float) else str(value)


def report(figures: dict[str, Any]) -> str:
    return "\n".join(f"{name:30}{describe(value)}" for name, value in figures.items())
