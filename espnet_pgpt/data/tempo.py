"""Time stretching that keeps F0, by FFmpeg's WSOLA."""

import math
from contextlib import suppress

import av
import numpy as np
from av.filter import Graph

from espnet_pgpt.data.audio import Samples
from espnet_pgpt.data.encoders import to_frame

MARGIN_SECONDS = 0.3
"""Silence to add at the end, as the filter drops its last windows."""


def change_tempo(samples: Samples, fs: int, tempo: float) -> Samples:
    """Return speech that is `tempo` times as fast."""
    if tempo == 1:
        return samples
    steps, graph = math.ceil(abs(math.log2(tempo))), Graph()  # each from 0.5 to 2
    graph.link_nodes(
        graph.add("abuffer", sample_rate=str(fs), sample_fmt="flt", channel_layout="mono"),
        *(graph.add("atempo", f"{tempo ** (1 / steps):.9f}") for _ in range(steps)),
        graph.add("abuffersink"),
    ).configure()
    graph.push(to_frame(np.pad(samples, (0, round(MARGIN_SECONDS * max(1, tempo) * fs))), fs, 0))
    graph.push(None)
    blocks = []
    with suppress(av.EOFError):
        while True:
            blocks.append(graph.pull().to_ndarray()[0])
    return np.concatenate(blocks)[: round(len(samples) / tempo)]
