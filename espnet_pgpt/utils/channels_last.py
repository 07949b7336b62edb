"""The fastest float32 kernels of a CPU, which torch keeps for 2-D convolutions."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

HAS_ONEDNN = torch.backends.mkldnn.is_available()

LEAST_WEIGHTS, LEAST_ROWS = 2**15, 32
"""A smaller product gains nothing."""


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    small = x.ndim != 3 or x.shape[1] < LEAST_ROWS or weight.numel() < LEAST_WEIGHTS
    if small or not (x.is_cpu and HAS_ONEDNN) or torch.is_autocast_enabled("cpu"):
        return functional.linear(x, weight, bias)
    # A dilation changes nothing here, but without one torch keeps a single thread off oneDNN.
    image = functional.conv2d(x.mT[:, :, None], weight[..., None, None], bias, dilation=2)
    return image[:, :, 0].mT


def upright(weight: Tensor) -> Tensor:
    return weight[:, :, None].contiguous(memory_format=torch.channels_last)


def conv1d(x: Tensor, weight: Tensor, bias: Tensor | None, *options: Any) -> Tensor:
    (stride,), padding, (dilation,), groups = options
    margin: Any = padding if isinstance(padding, str) else (0, *padding)
    sizes = (1, stride), margin, (1, dilation)
    return functional.conv2d(x[:, :, None], upright(weight), bias, *sizes, groups)[:, :, 0]


def conv_transpose1d(x: Tensor, weight: Tensor, bias: Tensor | None, *options: Any) -> Tensor:
    (stride,), (padding,), (extra,), groups, (dilation,) = options
    sizes = (1, stride), (0, padding), (0, extra), groups, (1, dilation)
    return functional.conv_transpose2d(x[:, :, None], upright(weight), bias, *sizes)[:, :, 0]


STAND_INS: dict[Any, tuple[Any, int]] = {
    functional.linear: (linear, 3),
    functional.conv1d: (conv1d, 7),
    functional.conv_transpose1d: (conv_transpose1d, 8),
}
"""Each with the count of arguments that its module passes. Any other call is left as it is."""


class ChannelsLast(TorchFunctionMode):
    """Sends `Linear`, `Conv1d` and `ConvTranspose1d` modules to oneDNN, with channels last."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        stand_in, count = STAND_INS.get(function, (None, -1))
        return stand_in(*args) if len(args) == count else function(*args, **kwargs or {})


@contextmanager
def fast_kernels(device: torch.device, bfloat16: bool) -> Iterator[None]:
    """Run inference in the device's best layout, and under autocast if `bfloat16`."""
    with (
        torch.autocast(device.type, torch.bfloat16) if bfloat16 else nullcontext(),
        ChannelsLast() if device.type == "cpu" and HAS_ONEDNN else nullcontext(),
    ):
        yield
