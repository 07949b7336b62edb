"""Finding a stretch of speech again in any recording, whatever its name, format or level.

A fingerprint is a coarse spectrogram, `(rows, BANDS)`, with `ROWS` rows to a frame of the VAD.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from espnet_pgpt.data.containers import Track
from espnet_pgpt.data.pauses import BLOCK, FRAME, Span, read_span
from espnet_pgpt.data.vad import CHUNK, FS

ROWS, WINDOW, BANDS = 2, 2 * CHUNK, 16
EDGES = (np.geomspace(600, 3800, BANDS + 1) - 400) * WINDOW // FS
"""In bins, from 200 to 3,400 Hz, which the poorest formats keep."""

PIECE = 64
"""Rows. A stretch is looked for a second at a time, so that any part of it is found."""

LEAST_COSINE, MOST_CHANGE, SYLLABLE = 0.93, 0.3, 10
"""In ten minutes by one speaker, no other second had a cosine above 0.88. Noise 25 dB down, or a
telephone's band, left it above 0.93 and made a `change` under 0.22. Another word makes about 2."""


class Match(NamedTuple):
    key: str
    place: Span
    whole: bool  # all of the stretch is there, unchanged


def fingerprint(track: Track) -> NDArray[np.float16]:
    blocks = []
    for start in range(0, 1 + int(track.seconds / FRAME), BLOCK):
        samples = np.nan_to_num(read_span(track, Span(start, start + BLOCK + 2)))
        frames = sliding_window_view(np.pad(samples, (0, WINDOW)), WINDOW)[:: CHUNK // ROWS]
        power = np.abs(np.fft.rfft(frames[: ROWS * BLOCK] * np.hanning(WINDOW))) ** 2
        bands = np.add.reduceat(power, EDGES.astype(int), axis=1)[:, :BANDS] ** 0.25
        blocks.append(np.pad(bands, ((0, ROWS * BLOCK - len(bands)), (0, 0))))
    return np.concatenate(blocks, dtype=np.float16)[: 1 + int(ROWS * track.seconds / FRAME)]


def shapes(rows: NDArray, starts: slice | NDArray) -> NDArray[np.float32]:
    """Return the pieces that begin at `starts` as unit vectors, less each band's mean."""
    pieces = sliding_window_view(rows.astype(np.float32), PIECE, axis=0)[starts, :, ::2]
    flat = (pieces - pieces.mean(2, keepdims=True)).reshape(len(pieces), -1)
    return flat / np.maximum(np.linalg.norm(flat, axis=1, keepdims=True), 1e-6)


def pieces_of(stretch: NDArray) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """Yield pieces' starts and shapes. One that is mostly a pause would be found at any other."""
    padded = np.pad(stretch, ((0, max(0, PIECE - len(stretch))), (0, 0)), "minimum")
    level = padded.sum(1, dtype=np.float32)
    spoken = sliding_window_view(level > (level.max() + 3 * level.min()) / 4, PIECE).mean(1)
    starts = np.linspace(0, len(spoken) - 1, 1 + 2 * len(spoken) // PIECE, dtype=int)
    starts = np.union1d(starts[spoken[starts] > 0.5], [spoken.argmax()])
    return zip(starts.tolist(), shapes(padded, starts), strict=True)


def change(stretch: NDArray, found: NDArray) -> float:
    """Return the error in the most changed syllable, once each band's gain and floor are fitted."""
    ours, theirs = (rows.astype(np.float32) - rows.mean(0, np.float32) for rows in (stretch, found))
    gains = (ours * theirs).sum(0) / np.maximum((theirs**2).sum(0), 1e-9)
    errors = np.convolve(((ours - gains * theirs) ** 2).mean(1), np.ones(SYLLABLE) / SYLLABLE)
    return float(errors.max() / ((ours**2).mean() + 1e-9))


class Finder:
    def __init__(self, stretches: Mapping[str, NDArray]) -> None:
        self.stretches = stretches
        self.pieces = [
            (key, *piece) for key, rows in stretches.items() for piece in pieces_of(rows)
        ]
        self.shapes = np.array([shape for *_, shape in self.pieces])

    def __call__(self, recording: NDArray) -> Iterator[Match]:
        """Yield each place where any part of a stretch is heard."""
        if not self.pieces:
            return
        margin = 2 * PIECE + max(map(len, self.stretches.values()))
        rows = np.pad(recording, ((margin, margin), (0, 0)), "minimum")
        for block in range(margin - PIECE, margin + len(recording), BLOCK):
            cosines = self.shapes @ shapes(rows[block - 1 : block + BLOCK + PIECE], slice(None)).T
            before, here, after = cosines[:, :-2], cosines[:, 1:-1], cosines[:, 2:]
            peaks = (here > LEAST_COSINE) & (here >= before) & (here > after)
            for piece, row in np.argwhere(peaks).tolist():
                key, start, _ = self.pieces[piece]
                first, length = block + row - start, len(self.stretches[key])
                whole = change(self.stretches[key], rows[first : first + length]) < MOST_CHANGE
                ends = (0, length) if whole else (start, min(length, start + PIECE))
                yield Match(key, Span(*((first + end - margin) // ROWS for end in ends)), whole)
