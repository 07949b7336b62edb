"""The pointer's place in each row, while the stop check decides the durations."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from espnet_pgpt.ar.pointer import Alignment


class Cursor:
    """Moves each row through segments that last at most `limits` `(batch, segments)` frames.

    A segment is a symbol, or for the plain AR the whole text. One with a limit of 0 is passed by.
    The state stays on the device, so a step needs no host sync.
    """

    def __init__(self, limits: Tensor, stop_threshold: float) -> None:
        self.end, self.stop_threshold = limits.shape[1], stop_threshold
        self.limits = pad(limits, (0, 2))  # a row rests at `end`
        self.spent = torch.zeros_like(self.limits)
        places = torch.arange(self.end + 2, device=limits.device).expand_as(self.limits)
        visited = places.where(self.limits > 0, self.end)
        self.first_from = visited.flip(1).cummin(1).values.flip(1)
        self.index = self.first_from[:, :1]  # (batch, 1), as are the rest
        self.elapsed = torch.zeros_like(self.index)
        self.remaining = self.limits.gather(1, self.index) - 1  # the most frames after this one
        self.survival = torch.ones_like(self.index, dtype=torch.float32)

    def alignment(self, frames: int) -> Alignment:
        """Return that of the next `frames`, should no segment end among them."""
        ahead = torch.arange(frames, device=self.index.device)
        return Alignment(self.index, self.elapsed + ahead, self.remaining - ahead)

    @property
    def durations(self) -> Tensor:
        return self.spent[:, : self.end]

    @property
    def finished(self) -> Tensor:
        """`(batch,)`"""
        return self.index[:, 0] == self.end

    def advance(self, stop_logits: Tensor) -> None:
        """Count one frame, given the logits `(batch, 1)` that it is its segment's last."""
        self.elapsed += 1
        self.spent.scatter_(1, self.index, self.elapsed)
        self.survival *= (-stop_logits).sigmoid()
        over = (self.remaining <= 0) | (self.survival <= 1 - self.stop_threshold)
        self.index = self.first_from.gather(1, self.index + over)
        self.elapsed.masked_fill_(over, 0)
        self.survival.masked_fill_(over, 1)
        self.remaining = self.limits.gather(1, self.index).sub_(self.elapsed).sub_(1)
