"""The pointer, which tells the AR what symbol each frame belongs to."""

import torch
from torch import Tensor, nn

from espnet_pgpt.layers.sequences import take

MAX_ELAPSED = 31


def segment(durations: Tensor, frames: int) -> tuple[Tensor, Tensor, Tensor]:
    """Expand durations `(batch, segments)`, which may be 0, to three `(batch, frames)`.

    They give each frame's segment, and how many frames of it come before and after.
    """
    ends = durations.cumsum(1)
    time = torch.arange(frames, device=durations.device).repeat(len(durations), 1)
    index = torch.searchsorted(ends, time, right=True)
    return index, time - take(ends - durations, index), take(ends, index) - time - 1


class Pointer(nn.Module):
    """Adds to a frame its symbol, seen among its neighbours, and how long it has lasted.

    With `lookahead` it plans each symbol's length first, and also adds how much of it is left.
    A frame can then lead into the next sound in time.
    """

    def __init__(self, width: int, convolutions: int, lookahead: bool, kernel: int = 5) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            nn.Sequential(nn.Conv1d(width, width, kernel, padding="same"), nn.GELU())
            for _ in range(convolutions)
        )
        self.output = nn.Linear(width, width)
        self.elapsed = nn.Embedding(MAX_ELAPSED + 1, width)
        nn.init.normal_(self.elapsed.weight, std=0.1)
        self.lookahead = lookahead
        if lookahead:
            self.planner = nn.Sequential(nn.GELU(), nn.Linear(width, MAX_ELAPSED + 1))
            self.remaining = nn.Embedding(MAX_ELAPSED + 1, width)
            nn.init.normal_(self.remaining.weight, std=0.1)

    def read(self, text: Tensor, mask: Tensor) -> Tensor:
        """Put embedded symbols `(batch, symbols, width)` in context."""
        for convolution in self.convolutions:
            text = text + convolution((text * mask[..., None]).mT).mT
        return self.output(text)

    def plan(self, context: Tensor, index: Tensor, elapsed: Tensor) -> Tensor:
        """Return the log-odds `(batch, frames)` that each frame is the last of its symbol."""
        odds = take(self.planner(context), index)
        return odds.gather(-1, elapsed.clamp(max=MAX_ELAPSED)[..., None])[..., 0]

    def durations(self, context: Tensor, stop_threshold: float) -> Tensor:
        """Return the frames `(batch, symbols)` after which each is over with that probability."""
        survival = (-self.planner(context)).sigmoid().cumprod(-1)
        return 1 + (survival > 1 - stop_threshold).sum(-1)

    def forward(self, context: Tensor, index: Tensor, elapsed: Tensor, remaining: Tensor) -> Tensor:
        """Return `(batch, frames, width)` for frames at symbols `index` of what `read` gave."""
        added = take(context, index) + self.elapsed(elapsed.clamp(max=MAX_ELAPSED))
        return added + self.remaining(remaining.clamp(0, MAX_ELAPSED)) if self.lookahead else added
