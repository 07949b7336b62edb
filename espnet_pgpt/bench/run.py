"""The whole benchmark. Each part has a fresh process, so that ours' peak memory is its own."""

import io
import multiprocessing
import pkgutil
import tempfile
import warnings
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from espnet_pgpt.bench import INTERFACES
from espnet_pgpt.utils.markdown import table
from espnet_pgpt.utils.progress import announce


def call(name: str, *arguments: Any) -> Any:
    with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
        return pkgutil.resolve_name(f"{__package__}.{name}")(*arguments)


def apart(message: str, name: str, *arguments: Any) -> Any:
    announce(message)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, name, *arguments).result()


def benchmark(
    model: str | None, device: str | None, precision: str, only: Sequence[str]
) -> dict[str, Any]:
    """Time a pack. For None it is the `parts` of the paper's size, beside F5-TTS."""
    figures: dict[str, Any] = {"model": model or "paper size, with random weights"}
    with tempfile.TemporaryDirectory() as scratch:
        source = model or apart("building the model", "paper_size:write_pack", Path(scratch))
        if "parts" in only or not model:
            figures |= apart("timing its parts", "ours:measure", source, device, precision)
        if not model:
            figures |= apart("timing F5-TTS", "peers:measure", figures)
        elif names := [name for name in INTERFACES if name in only]:
            options = source, device, precision, Path(scratch)
            figures |= apart("loading it", "interfaces:measure", names, *options)
    return figures


def describe(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {describe(part)}" for name, part in value.items())
    return f"{value:.{2 if value < 100 else 0}f}" if isinstance(value, float) else str(value)


def report(figures: dict[str, Any]) -> str:
    lines = [f"{k:24}{describe(v)}" for k, v in figures.items() if k not in INTERFACES]
    columns = {"ours": "times real time", "piper": "Piper's", "over_piper": "over Piper's"}
    rows = [
        [name, given, *(describe(speeds.get(column, "")) for column in columns)]
        for name in INTERFACES
        for given, speeds in figures.get(name, {}).items()
    ]
    return "\n".join([*lines, *["", table([["", "input", *columns.values()], *rows])] * bool(rows)])
