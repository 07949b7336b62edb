"""From a column's logits to its tokens. It runs in NumPy, whose calls cost a tenth of torch's."""

import numpy as np
from numpy.typing import NDArray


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
        self.top_k, self.temperature, self.spread, self.ordered = (
            top_k,
            temperature,
            spread,
            ordered,
        )
        self.codes = None if codes is None or spread == 1 else codes
        self.half_norms = np.zeros(0) if codes is None else np.square(codes).sum(-1) / 2

    def __call__(self, logits: NDArray, uniform: NDArray, layer: int = 0) -> NDArray:
        """Turn each frame's `uniform` number into a token, by its logits `(frames, entries)`."""
        averages_all = self.codes is not None and not self.spread and self.top_k >= logits.shape[1]
        if self.ordered or averages_all:
            tokens, values = None, logits - logits.max(1, keepdims=True)
        else:
            tokens = (-logits).argsort()[:, : self.top_k]
            values = logits[np.arange(len(logits))[:, None], tokens]
            values = values - values[:, :1]
        weights = np.exp(values / self.temperature)
        totals = weights.cumsum(1)
        pairs = zip(totals, uniform.tolist(), strict=True)
        drawn = [
            (n, row[:-1].searchsorted(number * row[-1])) for n, (row, number) in enumerate(pairs)
        ]
        if self.codes is None:
            return np.array([place[1] if tokens is None else tokens[place] for place in drawn])
        weights *= (1 - self.spread) / totals[:, -1:]
        for place in drawn:
            weights[place] += self.spread
        codes = self.codes[layer]
        mean = (
            weights @ codes if tokens is None else (weights[:, None] @ codes.take(tokens, 0))[:, 0]
        )
        return (mean @ codes.T - self.half_norms[layer]).argmax(1)
