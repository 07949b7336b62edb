"""What every system is timed on."""

import time
from collections.abc import Callable

import torch

PROMPT_SECONDS, SPEECH_SECONDS = 3, 10

TEXT = (
    "The ferry left the harbour just after dawn and carried us past the old lighthouse toward "
    "a chain of green islands where my grandfather once kept sheep."
)
"""One passage, of about ten seconds."""

OPENING = "Good morning, and welcome."
"""A short sentence, to warm up with."""


def now(device: torch.device) -> float:
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()


def seconds(work: Callable[[], object], device: torch.device) -> float:
    start = now(device)
    work()
    return now(device) - start
