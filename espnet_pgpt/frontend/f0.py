"""The F0 contour: tracked from speech, as tokens for the AR, and as a comb for the decoder."""

import functools
import math
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor
from torch.nn.functional import interpolate

from espnet_pgpt.constants import FRAME_RATE, FRONTEND_FS, count_frames
from espnet_pgpt.frontend.base import Frontend
from espnet_pgpt.frontend.mel import MelSpectrogram

LOWEST, HIGHEST = 50.0, 700.0
REGISTER = 150.0
"""The median F0, in Hz, to which a relative contour is moved, and that of speech with no voice."""

REACH = 1.5
"""F0 tokens reach so many octaves to either side of an utterance's median."""

TELEPHONE_EDGE, MISSING = 300.0, 2.3
"""A fundamental so many nepers (20 dB) under the octave above that edge was cut by the channel."""


@functools.cache
def tracker() -> Any:
    from swift_f0 import SwiftF0

    return SwiftF0(threads=1, spin=False)


def track(speech: Tensor) -> tuple[Tensor, Tensor]:
    """Return each frame's F0 in Hz, and whether it is voiced, for `(samples,)` at 16 kHz.

    Between voiced frames the contour runs in a straight line.
    """
    # Each time lies between the two 10 ms mel steps of its frame.
    times = (np.arange(count_frames(len(speech), FRONTEND_FS)) + 0.25) / FRAME_RATE
    found = tracker().detect(speech.float().cpu().numpy(), FRONTEND_FS, LOWEST, HIGHEST)
    runs = sliding_window_view(np.pad(found.confidence >= 0.5, 2), 3).all(1)
    sure = sliding_window_view(runs, 3).any(1)  # a shorter run is a click, or a whisper's formant
    octaves = np.full(len(times), math.log2(REGISTER))
    if sure.any():
        octaves = np.interp(times, found.timestamps[sure], np.log2(found.pitch_hz[sure]))
    f0 = 2 ** np.convolve(np.pad(octaves, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    voiced = np.interp(times, found.timestamps, sure) > 0.5
    return torch.from_numpy(f0).to(speech), torch.from_numpy(voiced).to(speech.device)


def contour(speech: Tensor) -> Tensor:
    return track(speech)[0]


def relative(f0: Tensor, voiced: Tensor) -> Tensor:
    """Return `(..., frames)` in octaves above the median of each row's `voiced` frames."""
    median = f0.where(voiced, torch.nan).nanmedian(-1, keepdim=True).values
    return (f0 / median.nan_to_num(REGISTER)).log2()


def token_octaves(entries: int) -> Tensor:
    """Return what each F0 token stands for, as `relative` gives it."""
    return torch.linspace(-REACH, REACH, entries)


def quantize(octaves: Tensor, entries: int) -> Tensor:
    return ((octaves / REACH + 1) * (entries - 1) / 2).round().clamp(0, entries - 1).long()


class F0(Frontend):
    """SwiftF0's `track`, as `(frames, 2)`: the contour, and 1 where it is voiced."""

    size = 2

    def __init__(self) -> None:
        super().__init__()

    def forward(self, speech: Tensor) -> Tensor:
        return torch.stack(track(speech), dim=-1)


class Harmonics(torch.nn.Module):
    """Gives the ripple that harmonics at an F0 leave in a log-mel, from a table."""

    LOWEST, STEPS, OCTAVES = 45.0, 192, 4

    def __init__(self, transform: MelSpectrogram) -> None:
        super().__init__()
        self.steps_per_frame = transform.steps_per_frame
        self.centres = torch.nn.Buffer(transform.centres.clone(), persistent=False)
        f0 = self.LOWEST * 2 ** (torch.arange(self.STEPS * self.OCTAVES)[:, None] / self.STEPS)
        bins = torch.linspace(0, transform.fs / 2, len(transform.bank))
        offset = bins - (bins / f0).round().clamp(min=1) * f0
        lobes = offset * len(transform.window) / transform.fs  # Hann's main lobe ends at 2
        peaks = (lobes.clamp(-2, 2) * math.pi / 4).cos().square()
        ripple = ((peaks + 0.1).to(transform.bank) @ transform.bank / transform.bank.sum(0)).log()
        self.table = torch.nn.Buffer(ripple - ripple[:, -8:].mean(1, True), persistent=False)

    def forward(self, f0: Tensor) -> Tensor:
        """Hz `(batch, frames)` to stacked mel steps `(batch, frames, steps * n_mels)`."""
        octaves = (f0.float().clamp(min=self.LOWEST) / self.LOWEST).log2()[:, None]
        fine = interpolate(octaves, scale_factor=self.steps_per_frame, mode="linear")[:, 0]
        rows = self.table[(self.STEPS * fine).round().long().clamp(0, len(self.table) - 1)]
        return rows.reshape(*f0.shape, -1)

    def restore(self, mel: Tensor, f0: Tensor) -> Tensor:
        """Put back the harmonics that a telephone cut from a log-mel `(steps, n_mels)`, if it did.

        The decoder would copy that band, and a low voice come out hoarse.
        """
        low, centres = self.centres < TELEPHONE_EDGE, self.centres
        level = mel[:, ~low & (centres < 2 * TELEPHONE_EDGE)].exp().mean(1, keepdim=True).log()
        steps = f0.repeat_interleave(self.steps_per_frame)
        fundamental = mel.gather(1, (centres - steps[:, None]).abs().argmin(1, keepdim=True))
        loud = level >= level.median()
        if (level - fundamental)[loud].median() < MISSING:
            return mel
        return mel.maximum(level + self(f0[None]).view_as(mel) - 0.5).where(low, mel)
