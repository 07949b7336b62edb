"""How tokens enter and leave a transformer: each stream has its own share of the width."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from espnet_pgpt.errors import InputError


def share(width: int, streams: int) -> int:
    if width % streams:
        raise InputError(f"A width of {width} cannot be split between {streams} streams.")
    return width // streams


class StreamEmbedding(nn.Module):
    """Sums a stream's layers, and concatenates the streams."""

    def __init__(self, streams: int, layers: int, codebook_size: int, width: int) -> None:
        super().__init__()
        self.table = nn.Embedding(streams * layers * codebook_size, share(width, streams))
        nn.init.normal_(self.table.weight, std=0.3)
        offsets = torch.arange(streams * layers).view(streams, layers) * codebook_size
        self.offsets = nn.Buffer(offsets, persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        """`(..., streams, any of the first layers)` to `(..., width)`."""
        return self.table(tokens + self.offsets[:, : tokens.shape[-1]]).sum(-2).flatten(-2)


class StreamDropout(nn.Module):
    """Zeroes a stream's whole share of a frame in training, at that stream's rate.

    A rate of 1 holds at synthesis too, so that a poor draw cannot lead the next one astray.
    """

    def __init__(self, rates: Sequence[float]) -> None:
        super().__init__()
        self.rates = rates

    def forward(self, x: Tensor) -> Tensor:
        if not any(self.rates):
            return x
        kept = []
        for part, rate in zip(x.chunk(len(self.rates), dim=-1), self.rates, strict=True):
            draws = self.training and rate > 0
            kept.append(part * (torch.rand_like(part[..., :1]) >= rate if draws else rate < 1))
        return torch.cat(kept, dim=-1)


class SplitHeads(nn.Module):
    """Splits the width between the streams, and gives each part its own linear heads."""

    def __init__(self, streams: int, layers: int, codebook_size: int, width: int) -> None:
        super().__init__()
        self.layers = layers
        self.heads = nn.ModuleList(
            nn.Linear(share(width, streams), layers * codebook_size) for _ in range(streams)
        )

    def forward(self, hidden: Tensor) -> Tensor:
        """`(..., width)` to logits `(..., streams, layers, codebook_size)`."""
        parts = hidden.chunk(len(self.heads), dim=-1)
        logits = [head(part) for head, part in zip(self.heads, parts, strict=True)]
        return torch.stack(logits, dim=-2).unflatten(-1, (self.layers, -1))


def token_loss(logits: Tensor, tokens: Tensor, name: str) -> tuple[Tensor, dict[str, Tensor]]:
    """Return the mean cross-entropy for `(frames, streams, layers)` tokens, and each stream's."""
    losses = cross_entropy(logits.flatten(0, -2), tokens.flatten(), reduction="none")
    losses = losses.view(tokens.shape).mean((0, 2))
    accuracies = (logits.argmax(-1) == tokens).float().mean((0, 2))
    stats = {}
    for stream, (loss, accuracy) in enumerate(zip(losses, accuracies, strict=True), 1):
        stats[f"{name}_loss_stream{stream}"] = loss
        stats[f"{name}_acc_stream{stream}"] = accuracy
    return losses.mean(), stats
