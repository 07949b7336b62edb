"""Telling the speaker who talks most from any others, by Resemblyzer's speaker embeddings."""

import functools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from espnet_pgpt.data.audio import Samples
from espnet_pgpt.data.pauses import FRAME, SENTENCE_PAUSE, Span
from espnet_pgpt.data.vad import FS
from espnet_pgpt.errors import InputError

SIZE, WINDOW = 256, round(1.6 * FS)
LEVEL = 0.05

THRESHOLDS = {0: 0.4, 0.5: 0.54, 1: 0.62, 2: 0.71, 3: 0.77, 8: 0.82}
"""So many seconds by a speaker have a higher cosine than this with that speaker's mean."""

ENOUGH = 3
CLEAR = 0.1
CANDIDATES = 200


@functools.cache
def encoder() -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # its old imports
            from resemblyzer import VoiceEncoder
    except ImportError as error:
        advice = "Cutting a recording needs espnet_pgpt's `score` extra, to tell speakers apart."
        raise InputError(f"{error}. {advice}") from error
    return VoiceEncoder(verbose=False)


def embed(samples: Samples) -> Samples:
    scaled = np.resize(
        samples * (LEVEL / max(float(samples.std()), 1e-6)), max(len(samples), WINDOW)
    )
    return np.nan_to_num(encoder().embed_utterance(scaled, rate=0.7, min_coverage=0.9))


def mean_voice(voices: NDArray, seconds: NDArray) -> NDArray:
    total = seconds @ voices
    return total / max(np.linalg.norm(total), 1e-9)


def evidence(voices: NDArray, seconds: NDArray, speaker: NDArray) -> NDArray:
    """Positive where it is that speaker. A short embedding is noisy, and far from any mean."""
    least = np.interp(seconds, [*THRESHOLDS], [*THRESHOLDS.values()])
    return np.minimum(seconds, ENOUGH) * (voices @ speaker - least)


def main_speaker(voices: NDArray, seconds: NDArray) -> NDArray:
    """Return the mean of the cluster that holds the most speech."""
    longest = np.argsort(-seconds, kind="stable")[: 1 + len(seconds) // 2]
    seeds = voices[longest[:: 1 + len(longest) // CANDIDATES]]
    speaker = max(seeds, key=lambda seed: seconds @ (evidence(voices, seconds, seed) > 0))
    for _ in range(3):
        speaker = mean_voice(voices, seconds * (evidence(voices, seconds, speaker) > 0))
    return speaker


def by_main_speaker(phrases: Sequence[Span], voices: NDArray) -> list[bool]:
    """A phrase that is too short to tell goes with the nearest that is not.

    One that runs into another speaker's may hold some of that turn, and goes with it.
    """
    if not phrases:
        return []
    edges = np.array(phrases)
    seconds = FRAME * (edges[:, 1] - edges[:, 0])
    found = evidence(voices, seconds, main_speaker(voices, seconds))
    if not (clear := np.abs(found) > CLEAR).any():
        return [True] * len(phrases)
    sides = np.interp(edges.mean(1), edges[clear].ravel(), np.sign(found[clear]).repeat(2))
    main, other = sides > 0, found < -CLEAR
    pauses, earlier, later = edges[1:, 0] - edges[:-1, 1], slice(None, -1), slice(1, None)
    for own, neighbour in ((earlier, later), (later, earlier)):
        doubtful = (pauses == 0) | ((pauses < SENTENCE_PAUSE) & (found[own] < 2 * CLEAR))
        main[own] &= ~(other[neighbour] & doubtful)
    return main.tolist()
