"""From vectors to the tokens whose codes they are nearest to."""

from torch import Tensor


def nearest(vectors: Tensor, codes: Tensor) -> Tensor:
    """Return which of `codes` `(..., entries, size)` is nearest to each of `(batch, ..., size)`."""
    products = (vectors.movedim(0, -2) @ codes.mT).movedim(-2, 0)
    return products.sub_(codes.square().sum(-1), alpha=0.5).max(-1).indices
