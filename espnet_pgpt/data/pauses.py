"""Cutting a long recording at its pauses. Places are counted in the VAD's frames of 32 ms."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from espnet_pgpt.data.audio import Samples, resample
from espnet_pgpt.data.containers import Track
from espnet_pgpt.data.excerpts import levels
from espnet_pgpt.data.vad import CHUNK, FS, Detector

FRAME = CHUNK / FS
BLOCK = 1000
ONSET, OFFSET = 0.5, 0.35
"""Silero's own thresholds, at which speech begins and ends."""

SHORTEST_PAUSE, SENTENCE_PAUSE, LONGEST_PAUSE = 4, 16, 40
"""A clip may end at the first, and must at the last. The second ends it unless it is short."""

SHORT, LONGEST = 125, 470
PHRASE = 40, 130
"""The least and the most of a piece. The VAD may hear no pause where the speaker changes."""

MARGIN = 6


class Span(NamedTuple):
    start: int
    end: int

    @property
    def frames(self) -> int:
        return self.end - self.start


def read_span(track: Track, span: Span) -> Samples:
    return resample(track.read(span.start * FRAME, span.end * FRAME), track.fs, FS)


def scan(track: Track, advance: Callable[[float], object]) -> tuple[Samples, Samples]:
    """Return each frame's probability of speech and its level in dB. `advance` takes seconds."""
    detect, blocks, frames = Detector(), [], 0
    for start in itertools.count(0, BLOCK):
        samples = np.nan_to_num(read_span(track, Span(start, start + BLOCK)), posinf=0, neginf=0)
        whole = np.pad(samples, (0, BLOCK * CHUNK))[: BLOCK * CHUNK]
        blocks.append((detect(whole), levels(whole.reshape(BLOCK, CHUNK))))
        frames = start + len(samples) // CHUNK if len(samples) else frames
        advance(len(samples) / FS)
        if len(samples) < BLOCK * CHUNK and (start + BLOCK) * FRAME >= track.seconds:
            break
    probs, level = (np.concatenate(column) for column in zip(*blocks, strict=True))
    return probs[:frames], level[:frames]


def shorten(span: Span, level: Samples, least: int, most: int) -> Iterator[Span]:
    """Cut speech that has no pause where it is quietest."""
    start = span.start
    while span.end - start > most:
        first, last = start + least, min(start + most, span.end - least)
        end = first + int(np.convolve(level[first:last], np.ones(3), "valid").argmin()) + 1
        yield Span(start, end)
        start = end
    yield Span(start, span.end)


def find_phrases(probs: Samples, level: Samples) -> list[Span]:
    """Return the speech between pauses, in pieces short enough to have one speaker."""
    edges = np.flatnonzero(np.diff(probs > OFFSET, prepend=False, append=False))
    runs: list[Span] = []
    for start, end in edges.reshape(-1, 2).tolist():
        if runs and start - runs[-1].end < SHORTEST_PAUSE:
            start = runs.pop().start
        runs.append(Span(start, end))
    spoken = (run for run in runs if (probs[run.start : run.end] > ONSET).sum() >= SHORTEST_PAUSE)
    clips = (clip for run in spoken for clip in shorten(run, level, SHORT, LONGEST))
    return [phrase for clip in clips for phrase in shorten(clip, level, *PHRASE)]


def spoken_span(samples: Samples) -> Span | None:
    """Return where a short clip's speech begins and ends, if it has any."""
    probs = Detector()(np.nan_to_num(samples)) if len(samples) else samples
    if not (phrases := find_phrases(probs, np.zeros_like(probs))):
        return None
    return with_margins([Span(phrases[0].start, phrases[-1].end)], len(samples) // CHUNK)[0]


def group_phrases(phrases: Sequence[Span], speakers: Sequence[object]) -> list[range]:
    """Join phrases into clips, across the shortest pauses first, and never across speakers."""
    first, last = list(range(len(phrases))), list(range(len(phrases)))  # of the group at each end
    pauses = [after.start - before.end for before, after in itertools.pairwise(phrases)]
    cuts = set(range(len(phrases) + 1))
    for n in sorted(range(len(pauses)), key=pauses.__getitem__):
        start, end = phrases[first[n]].start, phrases[last[n + 1]].end
        shorter = min(phrases[n].end - start, end - phrases[n + 1].start)
        close = pauses[n] < (LONGEST_PAUSE if shorter < SHORT else SENTENCE_PAUSE)
        if close and end - start <= LONGEST and speakers[n] == speakers[n + 1]:
            low, high = first[n], last[n + 1]
            last[low], first[high] = high, low
            cuts.remove(n + 1)
    return list(itertools.starmap(range, itertools.pairwise(sorted(cuts))))


def with_margins(spans: Sequence[Span], frames: int) -> list[Span]:
    """Give each clip some of the pauses around it, as the VAD misses soft onsets and endings."""
    middles = [(before.end + after.start) // 2 for before, after in itertools.pairwise(spans)]
    bounds = itertools.pairwise([0, *middles, frames])
    return [
        Span(max(low, span.start - MARGIN), min(high, span.end + MARGIN))
        for span, (low, high) in zip(spans, bounds, strict=False)
    ]
