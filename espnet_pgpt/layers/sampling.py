"""From each stream's logits to its token."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


def nearest(vectors: Tensor, codes: Tensor) -> Tensor:
    """Return which of `codes` `(..., entries, size)` is nearest to each of `(batch, ..., size)`."""
    products = (vectors.movedim(0, -2) @ codes.mT).movedim(-2, 0)
    return products.sub_(codes.square().sum(-1), alpha=0.5).max(-1).indices


@dataclass(frozen=True)
class Sampler:
    """Top-k sampling, with settings for each stream.

    With a `spread` below 1, the drawn token's code moves toward the mean of the candidates'
    codes, and the token nearest to it is taken. At 0 that is the most typical way to say the
    frame, which is clearer than the likeliest. It needs `codes` `(streams, layers, entries, size)`.
    """

    top_k: Sequence[int]
    temperature: Sequence[float]
    spread: Sequence[float] = (1.0, 1.0)
    codes: Tensor | None = None

    def __call__(self, logits: Tensor, uniform: Tensor) -> Tensor:
        """Turn `uniform` numbers `(batch, streams, layers)` into tokens of that shape."""
        streams = range(logits.shape[1])
        return torch.stack([self.draw(n, logits[:, n].float(), uniform[:, n]) for n in streams], 1)

    def draw(self, stream: int, logits: Tensor, uniform: Tensor) -> Tensor:
        values, tokens = logits.topk(min(self.top_k[stream], logits.shape[-1]))
        probs = (values / self.temperature[stream]).softmax(-1)
        rank = (probs.cumsum(-1)[..., :-1] < uniform[..., None]).sum(-1, keepdim=True)
        if self.codes is None or (spread := self.spread[stream]) == 1:
            return tokens.gather(-1, rank)[..., 0]
        codes = self.codes[stream, : logits.shape[1]]
        weights = (probs * (1 - spread)).scatter_add(-1, rank, torch.full_like(probs, spread))
        candidates = codes[torch.arange(len(codes), device=codes.device)[:, None], tokens]
        mean = (weights[..., None] * candidates).sum(-2, keepdim=True)
        return (codes - mean).square().sum(-1).argmin(-1)  # unlike `nearest`, alike in any batch
