"""Speaking rate from tokens alone, by phone recognition with the aligner's HMM."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from espnet_pgpt.constants import FRAME_RATE, PAUSE

SMOOTHING = 0.05
"""Added to each of the aligner's counts."""

ENTRY_COST, SKIP_COST = 2.0, 2.0
"""The log-probabilities that a path pays to begin a symbol, and to leave it after its onset."""


def count_sounds(scores: NDArray) -> NDArray:
    """Return the sounds on the best path through a loop of all symbols, and their frames.

    `scores` is `(frames, symbols, 2)`: the log-probabilities of each onset and body.
    """
    best = np.zeros(scores.shape[1:])
    tally = np.zeros((*best.shape, 2))
    spoken = np.arange(len(best)) != PAUSE
    leaving = np.where(spoken[:, None], [SKIP_COST, 0], 0) + ENTRY_COST
    for frame in scores:
        source = np.unravel_index((best - leaving).argmax(), best.shape)
        arriving = np.stack([np.full(len(best), (best - leaving)[source]), best[:, 0]], axis=1)
        carried = np.stack([tally[source] + spoken[:, None] * [1, 0], tally[:, 0]], axis=1)
        tally = np.where((arriving > best)[..., None], carried, tally)
        tally[spoken, :, 1] += 1
        best = np.maximum(best, arriving) + frame
    return tally[np.unravel_index(best.argmax(), best.shape)]


def speaking_rate(counts: NDArray, recordings: Iterable[NDArray]) -> float | None:
    """Return the sounds a second, pauses aside, in some recordings' top semantic tokens.

    `counts` is the aligner's. The result is None if there is under half a second of them.
    """
    smoothed = counts + SMOOTHING
    scores = np.where(counts.any(0), np.log(smoothed / smoothed.sum(0)), -np.inf)
    scores = scores.reshape(len(scores), -1, 2)
    scores = scores[:, counts.any(0)[::2] | (np.arange(scores.shape[1]) == PAUSE)]
    sounds, frames = sum((count_sounds(scores[tokens]) for tokens in recordings), np.zeros(2))
    return float(FRAME_RATE * sounds / frames) if sounds and frames >= FRAME_RATE / 2 else None
