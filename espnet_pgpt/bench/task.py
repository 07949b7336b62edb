"""What every system is timed on."""

import random
import time
from collections.abc import Callable, Iterator

import torch

from espnet_pgpt.data.audio import Samples
from espnet_pgpt.text import espeak

PROMPT_SECONDS, SPEECH_SECONDS = 3, 10

TEXT = (
    "The ferry left the harbour just after dawn and carried us past the old lighthouse toward "
    "a chain of green islands where my grandfather once kept sheep."
)
"""One passage, of about ten seconds."""

OPENING = "Good morning, and welcome."
"""A short sentence, to warm up with."""

PARTS = (
    "|By the time the rain had stopped, |After supper, |If the wind holds, |Every winter, ",
    "my brother|the old caretaker|nobody|a woman from the village|the orchestra's conductor",
    " walks| will hurry| wandered slowly| came back",
    " to the coast| along the fence| past the museum and its garden| down to the station",
    "|| before dark| at a quarter past nine|, and leaves the keys in a tin box under the stairs",
)


def sentences() -> Iterator[str]:
    """Yield ever new ones, of 2 to 9 seconds."""
    draw = random.Random(0)
    while True:
        text = "".join(draw.choice(part.split("|")) for part in PARTS)
        yield f"{text[0].upper()}{text[1:]}."


def prompt() -> tuple[Samples, int]:
    return espeak.synthesize(TEXT, "en-us", 160, 50)[: PROMPT_SECONDS * espeak.FS], espeak.FS


def now(device: torch.device) -> float:
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()


def seconds(work: Callable[[], object], device: torch.device) -> float:
    start = now(device)
    work()
    return now(device) - start
