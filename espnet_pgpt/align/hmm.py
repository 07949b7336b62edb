"""The aligner that gives the pointer its durations: a hidden Markov model over top tokens."""

import itertools
from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import NDArray

from espnet_pgpt.align.rate import SKIP_COST, SMOOTHING
from espnet_pgpt.constants import PAUSE, SPACE
from espnet_pgpt.errors import InputError

type Ints = NDArray[np.int64]

MIN_PAUSE_FRAMES = 5
"""A shorter silence between words, such as the closure of a stop, is part of the next sound."""

FEWEST = 20
"""So many examples are needed to tell a wrong transcript."""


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
    """The states of one text: an onset and a body for each sound, and one for each silence.

    The ids in `marks` are punctuation, which has none.
    """

    def __init__(self, text: Ints, frames: int, marks: Sequence[int] = ()) -> None:
        silent = (text == PAUSE) | (text == SPACE)
        sound = ~silent & ~np.isin(text, marks)
        if not sound.any():
            raise InputError("The text has no sounds.")
        if frames < (needed := sound.sum() + 2):
            raise InputError(f"{frames} frames are too few for {needed} symbols.")
        self.symbol = np.repeat(np.arange(len(text)), silent + 2 * sound)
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

    @classmethod
    def from_counts(cls, counts: NDArray) -> "Aligner":
        aligner = cls(0, 0)
        aligner.set_counts(counts)
        return aligner

    def set_counts(self, counts: NDArray) -> None:
        """Take how often each state gave each token, `(codebook_size, states)`."""
        self.counts, smoothed = counts, counts + SMOOTHING
        self.scores = np.log(smoothed / smoothed.sum(0)).astype(np.float32)

    def fit(self, examples: Sequence[tuple[Chain, Ints]], iterations: int = 15) -> None:
        """Learn from texts and their tokens, on top of any counts it has."""
        prior = self.counts
        for _ in range(iterations):
            counts = prior.copy()
            for chain, tokens in examples:
                path = (
                    self.path(chain, tokens) if self.counts.any() else chain.flat_path(len(tokens))
                )
                np.add.at(counts, (tokens, chain.states[path]), 1)
            self.set_counts(counts)

    def path(self, chain: Chain, tokens: Ints) -> Ints:
        return viterbi(self.scores, tokens, chain.states, chain.skip)

    def fit_of(self, chain: Chain, tokens: Ints, path: Ints) -> float:
        """Return how much less likely a frame is, on average, than in the state that suits it best.

        Pauses are left out where they fit, as they would flatter any text.
        """
        losses = self.scores[tokens, chain.states[path]] - self.scores.max(1)[tokens]
        spoken = (chain.states[path] != 2 * PAUSE) | (losses < -1)
        return float(losses[spoken].mean())

    def own_and_wrong_fits(self, examples: Sequence[tuple[Chain, Ints]]) -> tuple[NDArray, NDArray]:
        """Return the `fit_of` recordings to their texts, and to those of the next shorter ones."""
        sample = sorted(examples[:: 1 + len(examples) // 500], key=lambda pair: len(pair[1]))
        swapped = [(chain, tokens) for (chain, _), (_, tokens) in itertools.pairwise(sample)]
        own, wrong = (
            np.array([self.fit_of(*pair, self.path(*pair)) for pair in pairs])
            for pairs in (sample[1:], swapped)
        )
        return own, wrong

    def matched(self, examples: Sequence[tuple[Chain, Ints]]) -> float:
        """Return the share of recordings that fit their own text better than another."""
        own, wrong = self.own_and_wrong_fits(examples)
        return float((own > wrong).mean())

    def align(
        self, text: Ints, tokens: Ints, least_fit: float = -np.inf, marks: Sequence[int] = ()
    ) -> tuple[Ints, Ints]:
        """Return the text with pauses where the speech has them, and each symbol's frames."""
        chain = Chain(text, len(tokens), marks)
        path = self.path(chain, tokens)
        if self.fit_of(chain, tokens, path) < least_fit:
            raise InputError("The transcript does not match the speech.")
        durations = np.bincount(chain.symbol[path], minlength=len(text))
        text = text.copy()
        for gap in np.flatnonzero((text == PAUSE) | (text == SPACE))[1:-1]:
            if durations[gap] >= MIN_PAUSE_FRAMES:
                text[gap] = PAUSE
            else:
                text[gap] = SPACE
                durations[gap + 1] += durations[gap]
                durations[gap] = 0
        return text, durations
