"""From a column's logits to its tokens. It runs in NumPy, whose calls cost a tenth of torch's."""

import numpy as np
import torch
from numpy.typing import NDArray


def quantile(weights: NDArray, shares: NDArray) -> NDArray:
    """Return the place at which each row's `weights` add up to its share of them."""
    totals = weights.cumsum(1)
    return (totals >= shares[:, None] * totals[:, -1:]).argmax(1)


def product(a: NDArray, b: NDArray) -> NDArray:
    """NumPy's own would wake its threads, whose spinning makes a large AR three times as slow."""
    return (torch.from_numpy(a) @ torch.from_numpy(b)).numpy()


class Sampler:
    """Top-k sampling for one stream, or for the F0.

    With a `spread` below 1, the drawn token's code moves toward the mean of the candidates'
    codes, and the token nearest to it is taken. At 0 that is the most typical way to say the
    frame, which is clearer than the likeliest. It needs `codes` `(layers, entries, size)`.

    The likeliest tokens go first, unless they are `ordered`: a number is then a quantile of all.
    """

    def __init__(
        self,
        top_k: int,
        temperature: float = 1.0,
        spread: float = 1.0,
        codes: NDArray | None = None,
        ordered: bool = False,
    ) -> None:
        self.top_k, self.temperature, self.spread = top_k, temperature, spread
        self.codes, self.ordered = None if spread == 1 else codes, ordered
        self.half_norms = np.zeros(0) if codes is None else np.square(codes).sum(-1) / 2

    def __call__(self, logits: NDArray, uniform: NDArray, layer: int = 0) -> NDArray:
        """Turn each frame's `uniform` number into a token, by its logits `(frames, entries)`."""
        weights = np.exp((logits - logits.max(1, keepdims=True)) / self.temperature)
        if self.top_k < logits.shape[1]:
            weights *= logits >= np.partition(logits, -self.top_k)[:, -self.top_k, None]
        if self.codes is None:
            return self.draw(weights, uniform)
        codes = self.codes[layer]
        mean = product(weights, codes) / weights.sum(1, keepdims=True)
        if self.spread:
            mean += self.spread * (codes[self.draw(weights, uniform)] - mean)
        return (product(mean, codes.T) - self.half_norms[layer]).argmax(1)

    def draw(self, weights: NDArray, uniform: NDArray) -> NDArray:
        if self.ordered:
            return quantile(weights, uniform)
        rows, tokens = np.arange(len(weights)), (-weights).argsort()[:, : self.top_k]
        return tokens[rows, quantile(weights[rows[:, None], tokens], uniform)]
