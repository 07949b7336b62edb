"""The numeric precision of synthesis: float32, bfloat16 or int8."""

import torch

from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.constants import PRECISIONS
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.hardware import has_bfloat16

LARGE = 16_000_000
"""An AR of fewer parameters fits in a CPU's cache, and fewer bits gain it little."""


def fits_onnx(ar: ParallelAR, device: torch.device) -> bool:
    head_size = ar.config.width // ar.config.heads
    return device.type == "cpu" and head_size % 16 == 0  # ONNX Runtime's rule


def is_small(ar: ParallelAR) -> bool:
    return sum(parameter.numel() for parameter in ar.parameters()) < LARGE


def choose(precision: str, ar: ParallelAR, device: torch.device) -> str:
    """Check a precision, and turn `auto` into one of the others."""
    if precision not in PRECISIONS:
        raise InputError(f"Unknown precision {precision!r}: choose from {', '.join(PRECISIONS)}.")
    if "int8" in precision and not fits_onnx(ar, device):
        raise InputError("int8 needs the CPU, and attention heads whose size is a multiple of 16.")
    if precision != "auto":
        return precision
    if is_small(ar):
        return "float32"
    usable = {"int8": fits_onnx(ar, device), "bfloat16": has_bfloat16(device)}
    return "+".join(name for name, found in usable.items() if found) or "float32"


def prepare(ar: ParallelAR, precision: str) -> None:
    """Make the AR ready for the fastest back end of that precision."""
    int8 = "int8" in precision
    if int8 or (precision == "float32" and is_small(ar) and fits_onnx(ar, ar.start.device)):
        from espnet_pgpt.ar.onnx_backend import export  # slow to import

        export(ar, int8)
    elif precision == "bfloat16":
        ar.transformer.to(torch.bfloat16)
