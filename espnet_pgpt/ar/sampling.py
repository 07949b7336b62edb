"""From a column's logits to its token. It runs in NumPy, whose calls cost a tenth of torch's."""

import numpy as np
from numpy.typing import NDArray


class Sampler:
    """Top-k sampling for one stream, or for the F0.

    With a `spread` below 1, the drawn token's code moves toward the mean of the candidates'
    codes, and the token nearest to it is taken. At 0 that is the most typical way to say the
    frame, which is clearer than the likeliest. It needs `codes` `(layers, entries, size)`.
    """

    def __init__(
        self,
        top_k: int,
        temperature: float = 1.0,
        spread: float = 1.0,
        codes: NDArray | None = None,
    ) -> None:
        self.top_k, self.temperature, self.spread = top_k, temperature, spread
        self.codes = None if codes is None or spread == 1 else codes
        self.half_norms = np.zeros(0) if codes is None else np.square(codes).sum(-1) / 2

    def __call__(self, logits: NDArray, uniform: float, layer: int = 0) -> int:
        """Turn a `uniform` number into a token, by the logits `(entries,)` of one `layer`."""
        tokens = (-logits).argsort()[: self.top_k]
        values = logits.take(tokens)
        weights = np.exp((values - values[0]) / self.temperature)
        totals = weights.cumsum()
        rank = totals[:-1].searchsorted(uniform * totals[-1])
        if self.codes is None:
            return int(tokens[rank])
        weights *= (1 - self.spread) / totals[-1]
        weights[rank] += self.spread
        codes = self.codes[layer]
        mean = weights.dot(codes.take(tokens, 0))
        return int((codes.dot(mean) - self.half_norms[layer]).argmax())
