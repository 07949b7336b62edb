"""Feature scaling that needs no pass over the corpus."""

import torch
from torch import Tensor, nn

from espnet_pgpt.utils.ranks import sum_over_ranks


class Standardizer(nn.Module):
    """Scales each channel by its mean and deviation over the first `batches` it observes."""

    def __init__(self, size: int, batches: int = 100) -> None:
        super().__init__()
        self.batches = batches
        self.mean = nn.Buffer(torch.zeros(size))
        self.square = nn.Buffer(torch.ones(size))
        self.seen = nn.Buffer(torch.zeros(()))  # a float, as ESPnet sums integers when it averages

    @property
    def deviation(self) -> Tensor:
        return (self.square - self.mean.square()).clamp(min=1e-6).sqrt()

    @torch.no_grad()
    def observe(self, values: Tensor) -> None:
        """Take in `(n, size)` real values, if training has not yet fixed the scale."""
        if self.training and self.seen < self.batches:
            sums = torch.stack([values.float().pow(power).sum(0) for power in range(3)])
            count, total, square = sum_over_ranks(sums)
            self.seen.add_(1)
            self.mean.lerp_(total / count, 1 / self.seen)
            self.square.lerp_(square / count, 1 / self.seen)

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.deviation

    def inverse(self, values: Tensor) -> Tensor:
        return values * self.deviation + self.mean
