"""The aligner that gives the pointer its durations: a hidden Markov model over top tokens."""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import NDArray

from espnet_pgpt.constants import PAUSE, SPACE
from espnet_pgpt.errors import InputError

type Ints = NDArray[np.int64]

MIN_PAUSE_FRAMES = 5
"""A shorter silence between words, such as the closure of a stop, is part of the next sound."""

SKIP_COST = 2.0
"""The log-probability that a symbol pays for lasting a single frame."""

SMOOTHING = 0.05


@numba.njit
def viterbi(scores: NDArray[np.float32], tokens: Ints, states: Ints, skip: NDArray) -> Ints:
    """Return each frame's place on the best left-to-right path through `states`.

    `scores[token, state]` is a log-probability, and `skip[place]` the cost of passing
    that place by, which is infinite where it must be visited.
    """
    best = np.full(len(states), -np.inf)
    best[0] = 0.0
    jumps = np.zeros((len(tokens), len(states)), np.int8)
    for frame in range(1, len(tokens)):
        row = scores[tokens[frame]]
        for place in range(len(states) - 1, -1, -1):
            score, cost, source = best[place], 0.0, place - 1
            while source >= 0 and cost < np.inf:
                if best[source] - cost > score:
                    score, jumps[frame, place] = best[source] - cost, place - source
                cost += skip[source]
                source -= 1
            best[place] = score + row[states[place]]
    path = np.full(len(tokens), len(states) - 1)
    for frame in range(len(tokens) - 1, 0, -1):
        path[frame - 1] = path[frame] - jumps[frame, path[frame]]
    return path


class Chain:
    """The states of one text: an onset and a body for each sound, and one for each silence."""

    def __init__(self, text: Ints, frames: int) -> None:
        silent = (text == PAUSE) | (text == SPACE)
        if frames < (needed := (~silent).sum() + 2):
            raise InputError(f"{frames} frames are too few for {needed} symbols.")
        self.symbol = np.repeat(np.arange(len(text)), np.where(silent, 1, 2))
        body = np.diff(self.symbol, prepend=-1) == 0
        self.states = np.where(silent, 2 * PAUSE, 2 * text)[self.symbol] + body
        self.skip = np.where(body, SKIP_COST, np.where(silent[self.symbol], 0.0, np.inf))
        self.skip[[0, -1]] = np.inf

    def flat_path(self, frames: int) -> Ints:
        """Share the frames evenly, with silence at the two ends only."""
        sounds = np.flatnonzero(self.skip > 0)[1:-1]
        places = np.pad(sounds, 6, constant_values=(0, len(self.states) - 1))
        return places[np.arange(frames) * len(places) // frames]


class Aligner:
    """Trained from a flat start by Viterbi re-estimation. It needs no other model or lexicon."""

    def __init__(self, symbols: int, codebook_size: int) -> None:
        self.set_counts(np.zeros((codebook_size, 2 * symbols), np.int64))

    def set_counts(self, counts: Ints) -> None:
        """Take how often each state gave each token, `(codebook_size, states)`."""
        self.counts, smoothed = counts, counts + SMOOTHING
        self.scores = np.log(smoothed / smoothed.sum(0)).astype(np.float32)

    def fit(self, examples: Sequence[tuple[Ints, Ints]], iterations: int = 15) -> None:
        """Learn from `(text, tokens)` pairs, each a valid `Chain`, on top of any counts it has."""
        prior = self.counts
        chains = [(Chain(text, len(tokens)), tokens) for text, tokens in examples]
        for _ in range(iterations):
            counts = prior.copy()
            for chain, tokens in chains:
                path = (
                    self.path(chain, tokens) if self.counts.any() else chain.flat_path(len(tokens))
                )
                np.add.at(counts, (tokens, chain.states[path]), 1)
            self.set_counts(counts)

    def path(self, chain: Chain, tokens: Ints) -> Ints:
        return viterbi(self.scores, tokens, chain.states, chain.skip)

    def align(self, text: Ints, tokens: Ints) -> tuple[Ints, Ints]:
        """Return the text with pauses where the speech has them, and each symbol's frames."""
        chain = Chain(text, len(tokens))
        durations = np.bincount(chain.symbol[self.path(chain, tokens)], minlength=len(text))
        text = text.copy()
        for gap in np.flatnonzero((text == PAUSE) | (text == SPACE))[1:-1]:
            if durations[gap] >= MIN_PAUSE_FRAMES:
                text[gap] = PAUSE
            else:
                text[gap] = SPACE
                durations[gap + 1] += durations[gap]
                durations[gap] = 0
        return text, durations
