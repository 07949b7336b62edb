"""Random numbers of one's own, which leave the global generators to the caller."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import init
from torch.overrides import TorchFunctionMode

DRAWS = {torch.rand, torch.randn, Tensor.uniform_, Tensor.normal_}
DRAWS |= {init.uniform_, init.normal_, init.kaiming_uniform_}

NOISE_BLOCK = 64

NUMPY_LOCK = threading.Lock()


class Noise:
    """Endless rows of Gaussian noise, which are the same in whatever spans they are read."""

    def __init__(self, size: int, generator: torch.Generator) -> None:
        self.size, self.generator, self.blocks = size, generator, list[Tensor]()

    def rows(self, start: int, count: int) -> Tensor:
        source: dict[str, Any] = {"generator": self.generator, "device": self.generator.device}
        while len(self.blocks) * NOISE_BLOCK < start + count:
            self.blocks.append(torch.randn(NOISE_BLOCK, self.size, **source))
        return torch.cat(self.blocks[start // NOISE_BLOCK :])[start % NOISE_BLOCK :][:count]


class drawing_from(TorchFunctionMode):
    """Gives `generator` to a library's code that takes none. Other threads are not affected."""

    def __init__(self, generator: torch.Generator | None) -> None:
        super().__init__()
        self.generator = generator

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        own = {"generator": self.generator} if function in DRAWS else {}
        return function(*args, **(kwargs or {}) | own)


@contextmanager
def keeping_numpy_generator() -> Iterator[None]:
    """Undo a library's draws from numpy's global generator. Threads take turns."""
    with NUMPY_LOCK:
        state = np.random.get_state()
        try:
            yield
        finally:
            np.random.set_state(state)
