"""Speaking rate from tokens alone, by phone recognition with the aligner's HMM."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from espnet_pgpt.constants import FRAME_RATE, PAUSE

SMOOTHING = 0.05
"""Added to each of the aligner's counts."""

ENTRY_COST, SKIP_COST = 3.0, 2.0
"""The log-probabilities that a path pays to begin a symbol, and to leave it after its onset."""

RARE = 5
"""A symbol that is heard so often has half of its own length, and half of the usual one."""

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


def time_sounds(counts: NDArray, recordings: Iterable[NDArray]) -> tuple[NDArray, NDArray]:
    """Return how often each symbol is heard in some top semantic tokens, and for how many frames.

    `counts` is the aligner's. The start of an inner pause counts with the sound after it.
    """
    smoothed, symbols = counts + SMOOTHING, np.arange(counts.shape[1] // 2)
    scores = np.where(counts.any(0), np.log(smoothed / smoothed.sum(0)), -np.inf)
    known = symbols[counts.any(0)[::2] | (symbols == PAUSE)]
    scores, (sounds, frames) = scores.reshape(len(scores), -1, 2), np.zeros((2, len(symbols)))
    for tokens in recordings:
        path = recognize(scores[:, known][tokens])
        spoken = np.flatnonzero(path // 2 != PAUSE)
        own, onsets = known[path[spoken] // 2], (path % 2 == 0) & (np.diff(path, prepend=-1) != 0)
        np.add.at(sounds, own, onsets[spoken])
        np.add.at(frames, own, np.diff(spoken, prepend=spoken[:1] - 1).clip(max=1 + LONGEST_PAUSE))
    return sounds, frames


def relative_lengths(sounds: NDArray, frames: NDArray) -> NDArray:
    """Return each symbol's usual length over that of all. A rare one's stays near 1."""
    usual = max(1, frames.sum()) / max(1, sounds.sum())
    return (frames / usual + RARE) / (sounds + RARE)


def speaking_rate(sounds: NDArray, frames: NDArray, lengths: NDArray | float = 1.0) -> float | None:
    """Return the sounds a second, or None if there is under half a second of them.

    Each counts by its `relative_lengths`, so that the words and the language do not matter.
    """
    enough = sounds.any() and frames.sum() >= FRAME_RATE / 2
    return float(FRAME_RATE * (sounds * lengths).sum() / frames.sum()) if enough else None
