"""In which numbers each part of synthesis runs."""

import torch

from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.constants import PRECISIONS
from espnet_pgpt.errors import InputError

LARGE = 16_000_000
"""An AR of fewer parameters fits in a processor's cache, and fewer bits gain it little."""


def has_bfloat16(device: torch.device) -> bool:
    """Tell whether the device has instructions for it. Without them it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def fits_int8(ar: ParallelAR, device: torch.device) -> bool:
    return device.type == "cpu" and ar.transformer.head_size % 16 == 0  # ONNX Runtime's rule


def choose(precision: str, ar: ParallelAR, device: torch.device) -> str:
    """Check a precision, and turn `auto` into one of the others."""
    if precision not in PRECISIONS:
        raise InputError(f"Unknown precision {precision!r}: choose from {', '.join(PRECISIONS)}.")
    if "int8" in precision and not fits_int8(ar, device):
        raise InputError("int8 needs the cpu, and attention heads whose size is a multiple of 16.")
    if precision != "auto":
        return precision
    if sum(parameter.numel() for parameter in ar.parameters()) < LARGE:
        return "float32"
    usable = {"int8": fits_int8(ar, device), "bfloat16": has_bfloat16(device)}
    return "+".join(name for name, found in usable.items() if found) or "float32"


def narrow(ar: ParallelAR, precision: str) -> None:
    """Give up the float32 weights of the AR's transformer. The pointer keeps its own."""
    if "int8" in precision:
        from espnet_pgpt.layers.int8 import Int8Steps, Int8Transformer  # slow to import

        ar.transformer = Int8Transformer(ar.transformer, list(ar.heads.heads))  # type: ignore[assignment]
        ar.steps = Int8Steps
    elif precision == "bfloat16":
        ar.transformer.to(torch.bfloat16)
