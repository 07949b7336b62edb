"""The pointer, which tells the AR what symbol each frame belongs to."""

import torch
from torch import Tensor, nn

from espnet_pgpt.layers.sequences import take

MAX_ELAPSED = 31


def segment(durations: Tensor, frames: int) -> tuple[Tensor, Tensor, Tensor]:
    """Expand durations `(batch, segments)`, which may be 0, to three `(batch, frames)`.

    They give each frame's segment, how many frames of it came before, and whether it is
    the segment's last.
    """
    ends = durations.cumsum(1)
    time = torch.arange(frames, device=durations.device).repeat(len(durations), 1)
    index = torch.searchsorted(ends, time, right=True)
    return index, time - take(ends - durations, index), time + 1 == take(ends, index)


class Pointer(nn.Module):
    """Adds to a frame its symbol, seen among its neighbours, and how long it has lasted."""

    def __init__(self, width: int, convolutions: int = 2, kernel: int = 5) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            nn.Sequential(nn.Conv1d(width, width, kernel, padding="same"), nn.GELU())
            for _ in range(convolutions)
        )
        self.output = nn.Linear(width, width)
        self.elapsed = nn.Embedding(MAX_ELAPSED + 1, width)
        nn.init.normal_(self.elapsed.weight, std=0.1)

    def read(self, text: Tensor, mask: Tensor) -> Tensor:
        """Put embedded symbols `(batch, symbols, width)` in context."""
        for convolution in self.convolutions:
            text = text + convolution((text * mask[..., None]).mT).mT
        return self.output(text)

    def forward(self, context: Tensor, index: Tensor, elapsed: Tensor) -> Tensor:
        """Return `(batch, frames, width)` for frames at symbols `index` of what `read` gave."""
        return take(context, index) + self.elapsed(elapsed.clamp(max=MAX_ELAPSED))
