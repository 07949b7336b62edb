"""How tokens enter and leave a transformer: each stream has its own share of the width.

Tokens are `(..., columns, layers)`. The columns are the streams and then, with `f0`, the F0.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from espnet_pgpt.errors import InputError

F0_COSINES = 64


def share(width: int, streams: int) -> int:
    if width % streams:
        raise InputError(f"A width of {width} cannot be split between {streams} streams.")
    return width // streams


def f0_basis(entries: int) -> nn.Buffer:
    """Return cosines `(entries, F0_COSINES)`, by which near F0s are read and predicted alike."""
    order = torch.arange(1, F0_COSINES + 1)
    cosines = (math.pi * order * (torch.arange(entries)[:, None] + 0.5) / entries).cos()
    return nn.Buffer(cosines / (1 + order / 24), persistent=False)


class StreamEmbedding(nn.Module):
    """Sums a stream's layers, concatenates the streams, and adds the F0 to all."""

    def __init__(
        self, streams: int, layers: int, codebook_size: int, width: int, f0: bool = False
    ) -> None:
        super().__init__()
        self.table = nn.Embedding(streams * layers * codebook_size, share(width, streams))
        nn.init.normal_(self.table.weight, std=0.3)
        offsets = torch.arange(streams * layers).view(streams, layers) * codebook_size
        self.offsets = nn.Buffer(offsets, persistent=False)
        self.f0 = nn.Linear(F0_COSINES, width, bias=False) if f0 else None
        self.basis = f0_basis(codebook_size)

    def forward(self, tokens: Tensor, heard: Tensor | None = None) -> Tensor:
        """Any of the first layers to `(..., width)`. Only the columns that are `heard` count."""
        streams = len(self.offsets)
        x = self.table(tokens[..., :streams, :] + self.offsets[:, : tokens.shape[-1]]).sum(-2)
        x = (x if heard is None else x * heard[..., :streams, None]).flatten(-2)
        if self.f0 is None:
            return x
        cosines = self.basis[tokens[..., streams, 0]]
        return x + self.f0(cosines if heard is None else cosines * heard[..., streams:])


class SplitHeads(nn.Module):
    """Splits the width between the streams, and gives each part its own linear heads.

    The F0's head reads all of the width, as the stop check does.
    """

    def __init__(
        self, streams: int, layers: int, codebook_size: int, width: int, f0: bool = False
    ) -> None:
        super().__init__()
        self.layers = layers
        self.heads = nn.ModuleList(
            nn.Linear(share(width, streams), layers * codebook_size) for _ in range(streams)
        )
        self.f0 = nn.Linear(width, F0_COSINES) if f0 else None
        self.basis = f0_basis(codebook_size)

    def forward(self, hidden: Tensor) -> Tensor:
        """`(..., width)` to logits `(..., columns, layers, codebook_size)`."""
        parts = hidden.chunk(len(self.heads), dim=-1)
        logits = [head(part) for head, part in zip(self.heads, parts, strict=True)]
        if self.f0 is not None:
            logits.append((self.f0(hidden) @ self.basis.T).tile(self.layers))
        return torch.stack(logits, dim=-2).unflatten(-1, (self.layers, -1))


def token_loss(logits: Tensor, tokens: Tensor, name: str) -> tuple[Tensor, dict[str, Tensor]]:
    """Return the mean cross-entropy for `(frames, columns, layers)` tokens, and each column's."""
    losses = cross_entropy(logits.flatten(0, -2), tokens.flatten(), reduction="none")
    losses = losses.view(tokens.shape).mean((0, 2))
    accuracies = (logits.detach().max(-1).indices == tokens).float().mean((0, 2))
    stats = {}
    for stream, (loss, accuracy) in enumerate(zip(losses, accuracies, strict=True), 1):
        stats[f"{name}_loss_stream{stream}"] = loss
        stats[f"{name}_acc_stream{stream}"] = accuracy
    return losses.mean(), stats
