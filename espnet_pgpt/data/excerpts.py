"""Short pieces of a recording of any length, found without holding all of it."""

import heapq
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.data.audio import Samples, check_speech
from espnet_pgpt.errors import InputError

EXCERPT_SECONDS, EXCERPTS = 15, 10
MAX_HOURS = 5
MIN_SPEECH_FRAMES = 12
MARGIN_FRAMES = 10

SPEECH_RANGE, NOISE_MARGIN = 35, 12
"""In decibels: speech lies within the first of the peak, and by the second above a dip nearby."""


def frames_of(samples: Samples, fs: int) -> Samples:
    hop = fs // FRAME_RATE
    return samples[: len(samples) // hop * hop].reshape(-1, hop)


def levels(frames: Samples) -> Samples:
    return 10 * np.log10(frames.var(axis=1) + 1e-12)


def pieces(blocks: Iterable[Samples], fs: int, name: object) -> Iterator[Samples]:
    """Cut a recording into pieces of at most `EXCERPT_SECONDS`, each where it is quietest."""
    size, total, held = EXCERPT_SECONDS * fs, 0, np.zeros(0, np.float32)
    for block in blocks:
        total += len(block)
        if total > MAX_HOURS * 3600 * fs:
            raise InputError(f"{name} lasts more than {MAX_HOURS} hours. Cut out a part.")
        if not np.isfinite(block).all():
            raise InputError(f"{name} holds samples that are not numbers.")
        held = np.concatenate([held, block])
        while len(held) > size:
            frames = frames_of(held[:size], fs)
            loudness = np.convolve(levels(frames), np.ones(9), "valid")
            cut = len(frames) // 2 + int(loudness[len(frames) // 2 : -FRAME_RATE].argmin()) + 4
            yield held[: cut * frames.shape[1]]
            held = held[cut * frames.shape[1] :]
    if not total:
        raise InputError(f"{name} is empty.")
    yield held


def audible(level: Samples) -> NDArray[np.bool_]:
    return level > np.sort(level)[-min(len(level), 5)] - SPEECH_RANGE


def merit(samples: Samples, fs: int) -> float:
    """Count the frames of clear, unclipped speech. A hum or a hiss has no dips to rise above."""
    frames = frames_of(samples, fs)
    if not len(frames):
        return -1
    level, intact = levels(frames), np.abs(frames).max(axis=1) < 0.99
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(level, 20, "edge"), 41)
    heard = audible(level) & (level > -90)
    clear = heard & (level > nearby.min(axis=1) + NOISE_MARGIN)
    return float(clear.sum() + (clear & intact).sum() + heard.mean())


def without_silences(piece: Samples, fs: int) -> Samples:
    """Return nothing if the piece has too little sound."""
    frames = frames_of(piece - piece.mean(), fs)
    loud = audible(levels(frames)) if len(frames) else np.zeros(0, np.bool_)
    if loud.sum() < MIN_SPEECH_FRAMES:
        return piece[:0]
    near = np.convolve(loud, np.ones(2 * MARGIN_FRAMES + 1))[MARGIN_FRAMES:-MARGIN_FRAMES] > 0
    return frames[near].ravel()


def best_excerpts(blocks: Iterable[Samples], fs: int, name: str) -> list[Samples]:
    """Return the pieces with the most speech, the best first, less their long silences."""
    best = heapq.nlargest(EXCERPTS, pieces(blocks, fs, name), key=lambda piece: merit(piece, fs))
    check_speech(best[0], name)
    first, *more = (without_silences(piece, fs) for piece in best)
    if not len(first):
        raise InputError(f"{name} has under a quarter of a second of sound. Give a few seconds.")
    return [first, *(piece for piece in more if len(piece) >= fs)]
