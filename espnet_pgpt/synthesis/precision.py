"""The numeric precision of synthesis: float32, bfloat16, int8 or int4."""

import torch
from torch import Tensor, nn

from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.constants import PRECISIONS
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.base import Frontend
from espnet_pgpt.frontend.deferred import Deferred
from espnet_pgpt.utils.hardware import has_bfloat16
from espnet_pgpt.utils.memory import release_memory
from espnet_pgpt.utils.weights import Read, in_memory

LARGE = 16_000_000
"""An AR of fewer parameters fits in a CPU's cache, and fewer bits gain it little."""


def is_small(ar: ParallelAR) -> bool:
    return sum(parameter.numel() for parameter in ar.parameters()) < LARGE


def weight_bits(precision: str) -> int | None:
    """Return the bits to which the AR's weights are quantized, if they are."""
    return {"int8": 8, "int4": 4}.get(precision.partition("+")[0])


def prepare(ar: ParallelAR, precision: str, read: Read) -> str:
    """Ready the AR for a precision's fastest back end, and return what `auto` comes to.

    A small AR stays in float32, and one that ONNX Runtime would not compute stays in torch.
    """
    from espnet_pgpt.ar.onnx_backend import can_export, export  # slow to import

    if precision not in PRECISIONS:
        raise InputError(f"Unknown precision {precision!r}: choose from {', '.join(PRECISIONS)}.")
    device, small = ar.start.device, is_small(ar)
    wanted = small or precision == "auto" or bool(weight_bits(precision))
    exports = wanted and device.type == "cpu" and can_export(ar, read)
    if precision == "auto":
        usable = {"int8": exports and not small, "bfloat16": has_bfloat16(device)}
        usable["bfloat16"] &= exports or not small
        precision = "+".join(name for name, found in usable.items() if found) or "float32"
    if (bits := weight_bits(precision)) and not exports:
        raise InputError(
            f"int{bits} needs the CPU, and the AR's own layers, with attention heads whose size "
            "is a multiple of 16."
        )
    if exports:
        export(ar, bits, read)
    elif precision == "bfloat16":
        read(ar)
        ar.transformer.to(torch.bfloat16)
    if "bfloat16" in precision and not small and ar.pointer is not None:
        ar.pointer.convolutions.to(torch.bfloat16)
    return precision


class NarrowLinear(nn.Module):
    """Holds a linear layer's weights in bfloat16, to which autocast would round them at each use.

    Outside autocast it computes in its input's precision.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.in_features = linear.in_features
        self.weight, self.bias = nn.Buffer(linear.weight.detach().bfloat16()), linear.bias

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight if torch.is_autocast_enabled(x.device.type) else self.weight.to(x)
        return nn.functional.linear(x, weight, self.bias)


def narrow(model: nn.Module, read: Read) -> None:
    """Replace each linear layer within `model` by a `NarrowLinear`, as soon as it is read."""
    for name, child in model.named_children():
        if isinstance(child, nn.Linear):
            read(child)
            setattr(model, name, NarrowLinear(child))
        else:
            narrow(child, read)
    if isinstance(model, nn.Sequential):  # an MLP, which is most of a block
        release_memory()


def narrow_frontend(frontend: Frontend) -> None:
    """`narrow` a frozen model, now or when it is loaded."""
    if isinstance(frontend, Deferred):
        frontend.on_load = narrow_frontend
    elif frontend.narrows:
        narrow(frontend, in_memory)
        release_memory()
