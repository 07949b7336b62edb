"""Random numbers of one's own, which leave torch's global generator to the caller."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import init
from torch.overrides import TorchFunctionMode

DRAWS = {torch.rand, torch.randn, Tensor.uniform_, Tensor.normal_}
DRAWS |= {init.uniform_, init.normal_, init.kaiming_uniform_}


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
