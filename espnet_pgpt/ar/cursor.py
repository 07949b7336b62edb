"""Where in its text each row of a batch is, while the AR speaks."""

import torch
from torch import Tensor
from torch.nn.functional import pad


class Cursor:
    """Moves through segments that last at most `limits` `(batch, segments)` frames each.

    A segment with a limit of 0 is passed by. The state stays on the device, so a step never
    waits for a GPU.
    """

    def __init__(self, limits: Tensor, stop_threshold: float) -> None:
        self.end, self.stop_threshold = limits.shape[1], stop_threshold
        self.limits = pad(limits, (0, 2))  # a row rests at `end`
        places = torch.arange(self.end + 2, device=limits.device).expand_as(self.limits)
        visited = places.where(self.limits > 0, self.end)
        self.first_from = visited.flip(1).cummin(1).values.flip(1)
        self.index = self.first_from[:, :1]  # (batch, 1), as are the next three
        self.elapsed = torch.zeros_like(self.index)
        self.left = self.limits.gather(1, self.index) - 1  # the most frames after this one
        self.survival = torch.ones_like(self.index, dtype=torch.float32)
        self.spent = torch.zeros_like(self.limits)

    @property
    def durations(self) -> Tensor:
        return self.spent[:, : self.end]

    @property
    def finished(self) -> bool:
        return bool((self.index == self.end).all())

    def step(self, stop: Tensor | None) -> None:
        """Count one frame, given any log-odds `(batch, 1)` that it is its segment's last."""
        over = self.left <= 0
        self.elapsed += 1
        self.spent.scatter_(1, self.index, self.elapsed)
        if stop is not None:
            self.survival *= (-stop).sigmoid()
            over |= self.survival <= 1 - self.stop_threshold
        self.index = self.first_from.gather(1, self.index + over)
        self.elapsed.masked_fill_(over, 0)
        self.survival.masked_fill_(over, 1)
        self.left = self.limits.gather(1, self.index).sub_(self.elapsed).sub_(1)
