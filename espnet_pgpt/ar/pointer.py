"""The pointer: a monotonic alignment, which tells the AR what symbol each frame belongs to."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from espnet_pgpt.layers.sequences import take

MAX_ELAPSED = 31
"""Counts of frames are embedded up to this, and larger ones share its embedding."""


class Alignment(NamedTuple):
    """Each frame's symbol, and how many frames of it come before and after: `(batch, frames)`."""

    symbol: Tensor
    elapsed: Tensor
    remaining: Tensor


def align(durations: Tensor, frames: int) -> Alignment:
    """Expand durations `(batch, symbols)`, which may be 0."""
    ends = durations.cumsum(1)
    time = torch.arange(frames, device=durations.device).repeat(len(durations), 1)
    symbol = torch.searchsorted(ends, time, right=True)
    return Alignment(symbol, time - take(ends - durations, symbol), take(ends, symbol) - time - 1)


def count_embedding(width: int) -> nn.Embedding:
    embedding = nn.Embedding(MAX_ELAPSED + 1, width)
    nn.init.normal_(embedding.weight, std=0.1)
    return embedding


class DurationPredictor(nn.Sequential):
    """For each symbol and count, the logit of ending there, having lasted so long: a hazard."""

    def __init__(self, width: int) -> None:
        super().__init__(nn.GELU(), nn.Linear(width, MAX_ELAPSED + 1))

    def stop_logits(self, encoded: Tensor, alignment: Alignment) -> Tensor:
        """Return the logits `(batch, frames)` that each frame is the last of its symbol."""
        logits = take(self(encoded), alignment.symbol)
        return logits.gather(-1, alignment.elapsed.clamp(max=MAX_ELAPSED)[..., None])[..., 0]

    def durations(self, encoded: Tensor, stop_threshold: float) -> Tensor:
        """Return the frames `(batch, symbols)` after which each is over with that probability."""
        survival = (-self(encoded)).sigmoid().cumprod(-1)
        return 1 + (survival > 1 - stop_threshold).sum(-1)


class Pointer(nn.Module):
    """Adds to a frame its symbol, seen among its neighbours, and how long it has lasted.

    With `lookahead` it has a duration predictor, and so also adds how much of the symbol is left.
    """

    def __init__(self, width: int, convolutions: int, lookahead: bool, kernel: int = 5) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            nn.Sequential(nn.Conv1d(width, width, kernel, padding="same"), nn.GELU())
            for _ in range(convolutions)
        )
        self.output = nn.Linear(width, width)
        self.elapsed = count_embedding(width)
        self.planner = DurationPredictor(width) if lookahead else None  # stored by this name
        self.remaining = count_embedding(width) if lookahead else None

    def encode(self, text: Tensor, mask: Tensor) -> Tensor:
        """Put embedded symbols `(batch, symbols, width)` in context."""
        for convolution in self.convolutions:
            masked = (text * mask[..., None]).to(next(convolution.parameters()).dtype)
            text = text + convolution(masked.mT).mT
        return self.output(text)

    def forward(self, encoded: Tensor, alignment: Alignment) -> Tensor:
        """Return what is added to each frame's input, `(batch, frames, width)`."""
        x = take(encoded, alignment.symbol) + self.elapsed(alignment.elapsed.clamp(max=MAX_ELAPSED))
        if self.remaining is None:
            return x
        return x + self.remaining(alignment.remaining.clamp(0, MAX_ELAPSED))
