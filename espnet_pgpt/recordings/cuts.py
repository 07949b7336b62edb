"""Where a recording is cut. It is found once and stored, so that its clips keep their ids."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from espnet_pgpt.data import pauses
from espnet_pgpt.data.containers import Track
from espnet_pgpt.data.pauses import FRAME, Span
from espnet_pgpt.recordings import speakers
from espnet_pgpt.recordings.store import STORE, load, stored

SHORTEST_GAP = 60
"""Frames. A shorter stretch with no speech is a pause, and is not listed."""


@dataclass(frozen=True)
class Cuts:
    spans: NDArray  # (clips, 2), in the VAD's frames
    seconds: NDArray  # (clips,), of speech
    voices: NDArray  # (clips, size)
    levels: NDArray  # (clips, 2), in dB: of the speech, and of its quietest moments
    gaps: NDArray  # (gaps, 2), the stretches with no speech
    gap_levels: NDArray  # (gaps,)

    @classmethod
    def find(cls, track: Track, advance: Callable[[float], object]) -> Self:
        """Read the recording twice, a few seconds at a time. `advance` takes the seconds done."""
        probs, level = pauses.scan(track, lambda seconds: advance(seconds / 2))
        phrases = pauses.find_phrases(probs, level)
        lengths = FRAME * np.array([phrase.frames for phrase in phrases])
        voices = np.zeros((len(phrases), speakers.SIZE), np.float32)
        for n, phrase in enumerate(phrases):
            voices[n] = speakers.embed(pauses.read_span(track, phrase))
            advance(track.seconds / 2 / len(phrases))
        groups = pauses.group_phrases(phrases, speakers.by_main_speaker(phrases, voices))
        bare = [Span(phrases[group[0]].start, phrases[group[-1]].end) for group in groups]
        spans = pauses.with_margins(bare, len(probs))
        edges = [0, *itertools.chain(*spans), len(probs)]
        gaps = [g for g in map(Span._make, itertools.batched(edges, 2)) if g.frames >= SHORTEST_GAP]
        means = [speakers.mean_voice(voices[group], lengths[group]) for group in groups]
        return cls(
            np.array(spans, int).reshape(-1, 2),
            np.array([lengths[group].sum() for group in groups]),
            np.array(means, np.float32).reshape(-1, speakers.SIZE),
            np.array([np.quantile(level[a:b], [0.9, 0.03]) for a, b in spans]).reshape(-1, 2),
            np.array(gaps, int).reshape(-1, 2),
            np.array([np.quantile(level[a:b], 0.75) for a, b in gaps]),
        )

    @classmethod
    def of(cls, digest: str, track: Track, advance: Callable[[float], object]) -> Self:
        if (path := STORE / f"{digest}.npz").exists():
            advance(track.seconds)
        return cls(**stored(path, lambda: asdict(cls.find(track, advance))))


def stored_spans() -> dict[Span, list[str]]:
    """Return the digests of all recordings ever cut, by the spans of their clips and gaps."""
    digests = defaultdict(list)
    for path in sorted(STORE.glob("*.npz")):
        cuts = Cuts(**load(path))
        for span in (*cuts.spans.tolist(), *cuts.gaps.tolist()):
            digests[Span(*span)].append(path.stem)
    return digests
