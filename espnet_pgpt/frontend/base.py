"""What a frozen frontend is."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import init
from torch.overrides import TorchFunctionMode

from espnet_pgpt.errors import InputError


class Frontend(torch.nn.Module):
    """Maps one 16 kHz utterance `(samples,)` of whole frames to `(rows, size)`.

    `rows` is the number of frames, rounded up to a multiple of `group`. Where
    `group` is above 1, each run of that many rows describes as many frames jointly.
    """

    size: int
    group: int = 1
    narrows = False  # whether it is known to run well in bfloat16, by `fast_kernels`

    def together(self, speech: Tensor) -> Tensor:
        """Map utterances of one length, `(batch, samples)`, to `(batch, rows, size)`."""
        with torch.autocast(speech.device.type, enabled=False):
            return torch.stack([self(row) for row in speech])


class Network(Frontend):
    """A pretrained model. It takes a batch at once, and in the precision of any autocast."""

    def together(self, speech: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, speech: Tensor) -> Tensor:
        return self.together(speech[None])[0]


def require_weights(source: str | Path, model: str, missing: set[str]) -> None:
    """Refuse a checkpoint that would leave part of a model random."""
    if missing:
        raise InputError(
            f"{source} is not a whole {model} checkpoint: {len(missing)} weights "
            f"are missing, such as {min(missing)}."
        )


@contextmanager
def keeping_generators() -> Iterator[None]:
    """Restore the global random generators afterwards, as S3PRL reseeds them and draws on them."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    gpus = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    try:
        with torch.random.fork_rng(gpus):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


class uninitialized(TorchFunctionMode):
    """Skips the random start of modules whose every weight is then loaded, which saves seconds.

    A weight then takes no memory until it is loaded. `methods` are tensors' own, to skip as well.
    """

    def __init__(self, *methods: Any) -> None:
        super().__init__()
        self.methods = methods

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in (init.uniform_, init.normal_, init.kaiming_uniform_):
            return kwargs["tensor"]
        if function in self.methods:
            return args[0]
        return function(*args, **kwargs or {})
