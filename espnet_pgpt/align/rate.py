"""Speaking rate from tokens alone, by phone recognition with the aligner's HMM."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from espnet_pgpt.constants import FRAME_RATE, PAUSE

SMOOTHING = 0.05
"""Added to each of the aligner's counts."""

ENTRY_COST, SKIP_COST = 3.0, 2.0
"""The log-probabilities that a path pays to begin a symbol, and to leave it after its onset."""


LONGEST_PAUSE = 15
"""The most frames that one pause counts for."""


def recognize(scores: NDArray) -> NDArray:
    """Return each frame's state on the best path through a loop of all symbols.

    `scores` is `(frames, symbols, 2)`, the log-probabilities of each onset and body. A symbol's
    onset is state `2 * symbol`, and its body the next.
    """
    states = np.arange(scores[0].size).reshape(-1, 2)
    leaving = ENTRY_COST + np.where(states // 2 == PAUSE, 0, [SKIP_COST, 0])
    best, sources = np.zeros(states.shape), []
    for frame in scores:
        exit_state = (best - leaving).argmax()
        source = np.stack([np.full(len(states), exit_state), states[:, 0]], axis=1)
        arriving = best.ravel()[source] - [leaving.flat[exit_state], 0]
        sources.append(np.where(arriving > best, source, states).ravel())
        best = np.maximum(best, arriving) + frame
    path = [best.argmax()]
    for source in sources[:0:-1]:
        path.append(source[path[-1]])
    return np.array(path[::-1])


def count_sounds(path: NDArray) -> tuple[int, int]:
    """Return how many sounds a path has, and its frames from the first of them to the last."""
    spoken = np.flatnonzero(path // 2 != PAUSE)
    onsets = (path % 2 == 0) & (np.diff(path, prepend=-1) != 0)
    steps = np.diff(spoken, prepend=spoken[:1] - 1)
    return int(onsets[spoken].sum()), int(np.minimum(steps, 1 + LONGEST_PAUSE).sum())


def speaking_rate(counts: NDArray, recordings: Iterable[NDArray]) -> float | None:
    """Return the sounds a second in some recordings' top semantic tokens.

    `counts` is the aligner's. The result is None if there is under half a second of them.
    """
    smoothed = counts + SMOOTHING
    scores = np.where(counts.any(0), np.log(smoothed / smoothed.sum(0)), -np.inf)
    scores = scores.reshape(len(scores), -1, 2)
    scores = scores[:, counts.any(0)[::2] | (np.arange(scores.shape[1]) == PAUSE)]
    paths = (recognize(scores[tokens]) for tokens in recordings)
    sounds, frames = sum(map(count_sounds, paths), np.zeros(2))
    return float(FRAME_RATE * sounds / frames) if sounds and frames >= FRAME_RATE / 2 else None
