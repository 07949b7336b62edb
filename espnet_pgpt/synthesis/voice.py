"""All that synthesis takes from a reference recording."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import safetensors.torch
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d


@dataclass(frozen=True)
class Voice:
    tokens: Tensor  # (frames, streams, layers)
    loudness: Tensor  # (frames,)
    speaker: Tensor  # (size,)

    def prompt(self, frames: int) -> Tensor:
        """Return the run of `frames` tokens that holds the most speech."""
        frames = min(frames, len(self.tokens))
        start = int(avg_pool1d(self.loudness[None], frames, stride=1).argmax())
        return self.tokens[start : start + frames]

    def to(self, device: torch.device) -> Self:
        return type(self)(**{name: tensor.to(device) for name, tensor in vars(self).items()})

    def write(self, path: Path) -> None:
        tensors = {name: tensor.contiguous() for name, tensor in vars(self).items()}
        path.write_bytes(safetensors.torch.save(tensors))

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**safetensors.torch.load(path.read_bytes()))
