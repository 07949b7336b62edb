"""A picture of a recording, for people."""

import numpy as np
import torch
from numpy.typing import NDArray

from espnet_pgpt.frontend.mel import MelSpectrogram

RANGE = 7.5
"""The nepers from the loudest point to black."""

COLOURS = np.array([(8, 6, 28), (78, 22, 116), (190, 58, 106), (250, 150, 80), (255, 250, 200)])


def picture(samples: NDArray[np.float32], fs: int) -> NDArray[np.uint8]:
    """Return a mel spectrogram as RGB `(bands, steps, 3)`, with the low bands at the bottom."""
    transform = MelSpectrogram(fs, 2048, fs // 25, fs // 50, n_mels=112)
    mel = transform(torch.from_numpy(np.pad(samples, (0, fs // 50)))).numpy().T[::-1]
    level, stops = 1 + (mel - mel.max()) / RANGE, np.linspace(0, 1, len(COLOURS))
    return np.stack([np.interp(level, stops, channel) for channel in COLOURS.T], -1).astype(
        np.uint8
    )
