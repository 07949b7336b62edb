"""Tokens as users hold them, which know their tokenizer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from espnet_pgpt.errors import InputError
from espnet_pgpt.tokenizer.model import ParallelTokenizer

FEWEST_CHANGES, FOREIGN_STEP = 20, 0.75
"""Among so many changes of the top token, a tokenizer's own move by about 0.4 of the squared
distance between any two of their codes, and another's by all of it."""


class Tokens(np.ndarray):
    """An integer array `(frames, columns, layers)`, with the `fingerprint` of its tokenizer.

    Slices and copies keep it.
    """

    fingerprint: str | None

    def __new__(cls, array: ArrayLike, fingerprint: str) -> Self:
        tokens = np.asarray(array).view(cls)
        tokens.fingerprint = fingerprint
        return tokens

    def __array_finalize__(self, source: Any) -> None:
        self.fingerprint = getattr(source, "fingerprint", None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokens, (np.asarray(self), self.fingerprint)


def jump_about(top: NDArray, codes: NDArray) -> bool:
    """Tell whether each frame's code is no nearer to the next frame's than to any other's."""
    said = codes[top[np.flatnonzero(np.diff(top, prepend=-1))]]
    step = np.square(np.diff(said, axis=0)).sum()
    return len(said) > FEWEST_CHANGES and step > FOREIGN_STEP * 2 * len(said) * said.var(0).sum()


def check_tokens(tokens: ArrayLike, tokenizer: ParallelTokenizer) -> NDArray:
    """Refuse what `tokenizer` cannot have made. A plain array is judged by its order."""
    given, shape = np.asarray(tokens), tokenizer.token_shape
    columns, layers = shape["streams"] + tokenizer.has_f0, shape["rvq_layers"]
    size = shape["codebook_size"]
    fits = given.ndim == 3 and given.size and given.shape[1] == columns and given.shape[2] <= layers
    if not fits or given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= size:
        raise InputError(
            f"Tokens must be integers below {size}, shaped (frames, {columns}, 1 to {layers})."
        )
    advice = "Decode them with the model that encoded them."
    if fingerprint := getattr(tokens, "fingerprint", None):
        if fingerprint != tokenizer.fingerprint:
            raise InputError(f"These tokens are another tokenizer's. {advice}")
    elif jump_about(given[:, 0, 0].astype(int), tokenizer.codes[0, 0].cpu().numpy()):
        raise InputError(
            f"To this tokenizer these tokens are not speech, and so likely another's. {advice} "
            "If they are this one's, pass `Tokens(array, model.fingerprint)`."
        )
    return given
