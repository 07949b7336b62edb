"""F0 tracking, and a stand-in for BEATs that holds the F0 contour and nothing of the words."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, interpolate, normalize, pad

from espnet_pgpt.constants import FRONTEND_FS, FRONTEND_HOP
from espnet_pgpt.frontend.base import Frontend
from espnet_pgpt.frontend.mel import MelSpectrogram

N_FFT, WINDOW = 2048, 800
PITCHES = 60 * 2 ** (torch.arange(280) / 96)
"""The candidates, from 60 to 450 Hz."""

HEARD = torch.arange(256) * FRONTEND_FS / N_FFT
"""The bins, up to 2,000 Hz, in which harmonics are sought."""

RUMBLE_BINS, SMOOTHING_BINS, SMOOTHING_FRAMES = 10, 41, 3
VOICED = 0.35
"""The match between a spectrum and a comb above which a frame is more voiced than not."""

LEAP_COST = 0.2
"""What a candidate loses of that match for lying an octave from the utterance's usual pitch."""


REGISTER = 150.0
"""The median F0, in Hz, to which a relative contour is moved."""


def comb(pitch: Tensor, frequencies: Tensor) -> Tensor:
    """`(...)` to `(..., frequencies)`: 1 on each harmonic, -1 between, and 0 far below all."""
    harmonic = frequencies / pitch[..., None]
    return (2 * math.pi * harmonic).cos() * (harmonic > 0.25)


def track_pitch(magnitude: Tensor) -> tuple[Tensor, Tensor]:
    """Return the pitch, and the voicing from 0 to 1, of each of `(frames, bins)` spectra."""
    pitches, heard = PITCHES.to(magnitude.device), HEARD.to(magnitude.device)
    root = magnitude[:, : len(heard)].sqrt()
    ripple = root - avg_pool1d(root, SMOOTHING_BINS, 1, SMOOTHING_BINS // 2, False, False)
    combs = comb(pitches, heard) * (heard + 100).rsqrt()
    match = normalize(combs) @ normalize(ripple).T  # (pitches, frames)
    steady = avg_pool1d(match, SMOOTHING_FRAMES, 1, SMOOTHING_FRAMES // 2, False, False)
    strength, first_guess = steady.max(0)
    usual = pitches[first_guess[strength >= strength.quantile(0.6)]].median()
    best = (
        match.lerp(steady, 0.7) - LEAP_COST * (pitches / usual).log2().square()[:, None]
    ).argmax(0)
    return pitches[best], (25 * (steady.gather(0, best[None])[0] - VOICED)).sigmoid()


def contour(magnitude: Tensor, relative: bool = False) -> Tensor:
    """Return a smooth F0 for every frame. Between voiced ones it runs in a straight line.

    A `relative` one is scaled so that its voiced frames have the median `REGISTER`.
    """
    pitch, voicing = track_pitch(magnitude)
    power = magnitude[:, RUMBLE_BINS:].square().mean(-1)
    sure = ((voicing > 0.6) & (power > power.mean() / 100)).cpu().numpy()  # a hum is no voice
    octaves, frames = pitch.log2().cpu().numpy(), np.arange(len(pitch))
    octaves = (
        np.interp(frames, frames[sure], octaves[sure]) if sure.any() else np.full(len(sure), 7.0)
    )
    if relative:
        octaves += math.log2(REGISTER) - np.median(octaves[sure] if sure.any() else octaves)
    steady = np.median(
        np.lib.stride_tricks.sliding_window_view(np.pad(octaves, 2, "edge"), 3), axis=1
    )
    return torch.from_numpy(2 ** np.convolve(steady, [0.25, 0.5, 0.25], "valid")).to(pitch)


class Pitch(Frontend):
    """The harmonic spectrum of the speech's F0.

    It tells neither loudness nor voicing. A small AR draws those out of step with the semantic
    stream, and the flow, which has learnt to trust them, then loses the words.

    With `relative`, each utterance is moved to one register. The tokens then hold intonation
    alone, which the AR learns from all speakers at once, and the voice gives the register.
    """

    def __init__(self, bins: int = 64, fmax: float = 1400.0, relative: bool = False) -> None:
        super().__init__()
        self.size, self.relative = bins, relative
        self.frequencies = torch.nn.Buffer(torch.linspace(60, fmax, bins), persistent=False)
        self.transform = MelSpectrogram(FRONTEND_FS, N_FFT, WINDOW, FRONTEND_HOP)

    def magnitude(self, speech: Tensor) -> Tensor:
        # The shift puts each window between the two 10 ms mel steps of its frame.
        shifted = pad(speech, (-FRONTEND_HOP // 4, FRONTEND_HOP // 4))
        return self.transform.stft(shifted).abs()

    def rows(self, pitch: Tensor) -> Tensor:
        # The offset keeps a pitch's code far from its octave's, whose comb is much the same.
        return comb(pitch, self.frequencies) + (pitch[:, None] / 150).log2()

    def invert(self, rows: Tensor) -> Tensor:
        """Return the pitch whose row is nearest to each of `rows`."""
        pitches = 60 * 2 ** (torch.arange(840, device=rows.device) / 288)
        return pitches[torch.cdist(rows, self.rows(pitches)).argmin(1)]

    def forward(self, speech: Tensor) -> Tensor:
        return self.rows(contour(self.magnitude(speech), self.relative))


class F0(Pitch):
    """The contour itself, in Hz, as `(frames, 1)`."""

    def __init__(self) -> None:
        super().__init__(bins=1)

    def forward(self, speech: Tensor) -> Tensor:
        return contour(self.magnitude(speech))[:, None]


class Harmonics(torch.nn.Module):
    """Gives the ripple that harmonics at an F0 leave in a log-mel, from a table."""

    LOWEST, STEPS, OCTAVES = 45.0, 192, 4

    def __init__(self, transform: MelSpectrogram) -> None:
        super().__init__()
        self.steps_per_frame = transform.steps_per_frame
        f0 = self.LOWEST * 2 ** (torch.arange(self.STEPS * self.OCTAVES)[:, None] / self.STEPS)
        bins = torch.linspace(0, transform.fs / 2, len(transform.bank))
        offset = bins - (bins / f0).round().clamp(min=1) * f0
        lobes = offset * len(transform.window) / transform.fs  # Hann's main lobe ends at 2
        peaks = (lobes.clamp(-2, 2) * math.pi / 4).cos().square()
        ripple = ((peaks + 0.1) @ transform.bank / transform.bank.sum(0)).log()
        self.table = torch.nn.Buffer(ripple - ripple[:, -8:].mean(1, True), persistent=False)

    def forward(self, f0: Tensor) -> Tensor:
        """Hz `(batch, frames)` to stacked mel steps `(batch, frames, steps * n_mels)`."""
        octaves = (f0.float().clamp(min=self.LOWEST) / self.LOWEST).log2()[:, None]
        fine = interpolate(octaves, scale_factor=self.steps_per_frame, mode="linear")[:, 0]
        rows = self.table[(self.STEPS * fine).round().long().clamp(max=len(self.table) - 1)]
        return rows.reshape(*f0.shape, -1)
