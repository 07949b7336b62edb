"""The last steps: a steady loudness, a limiter, fades, and room tone for pauses."""

import itertools

import numpy as np
import torch
import torchaudio
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from espnet_pgpt.data.audio import Samples

PEAK, CEILING = 10 ** (-3 / 20), 10 ** (-1 / 20)
"""No sample passes the first at the usual volume, nor the second at any."""

LIMITER_SECONDS, FADE_SECONDS = 0.0025, 0.005
LIMITER_BLOCKS = 3
"""The gain is held so many blocks of `LIMITER_SECONDS` to either side of a peak, and smoothed."""

NATURAL, STRAY = -24.5, 10.0
"""The LUFS of speech at the `LEVEL` of training, and the most that is made up for, in decibels."""

TELLING_SECONDS = 0.2
"""So much of an unfinished passage tells as much of its loudness as `NATURAL` does."""

DECLINATION = 1.0
"""By so many decibels a passage's beginning is louder than all of it."""

TONE_SECONDS, LOUDEST_TONE = 0.06, 10 ** (-40 / 20)


def loudness_of(samples: Tensor, fs: int) -> float:
    """Return the LUFS of BS.1770, which needs 0.4 seconds. Silence has `NATURAL`."""
    long = pad(samples, (0, max(0, fs // 2 - len(samples))))
    return float(torchaudio.functional.loudness(long[None], fs).nan_to_num(NATURAL))


def around(values: NDArray, size: int) -> NDArray:
    """Return the `size` neighbours of each value, as a row."""
    return sliding_window_view(np.pad(values, size // 2, "edge"), size)


def limit(samples: NDArray, fs: int, peak: NDArray) -> NDArray:
    """Turn the gain down smoothly around each sample that is above its `peak`."""
    starts = np.arange(0, len(samples), size := round(LIMITER_SECONDS * fs))
    over = np.maximum.reduceat(np.abs(samples) / peak, starts)
    if over.max() <= 1:
        return samples
    gains = around(1 / around(over, 2 * LIMITER_BLOCKS + 1).max(1).clip(1), 2 * LIMITER_BLOCKS - 1)
    return samples * np.interp(np.arange(len(samples)), starts + size / 2, gains.mean(1))


class Master:
    """Brings one passage to a `loudness`, whole or chunk by chunk.

    Over each chunk, the gain moves to what suits all that has been heard.
    """

    def __init__(self, fs: int, loudness: float | None) -> None:
        self.fs, self.loudness, self.heard, self.gain = fs, loudness, torch.zeros(0), 1.0

    def __call__(
        self, window: Tensor, volume: Tensor | None = None, start: int = 0, end: int | None = None
    ) -> Tensor:
        """Return the next samples, from `start` to `end` of a window with a `volume` by frame.

        The passage ends if they end the window.
        """
        window = window.float().cpu()
        begins, ends, before = not len(self.heard), end in (None, len(window)), self.gain
        if self.loudness is not None:
            known = torch.cat([self.heard, window[start:]])
            trust = 1.0 if ends else len(known) / (len(known) + TELLING_SECONDS * self.fs)
            found = loudness_of(known, self.fs) - (0.0 if ends else DECLINATION)
            stray = trust * np.clip(found - NATURAL, -STRAY, STRAY)
            self.gain = 10 ** ((self.loudness - NATURAL - stray) / 20)
        self.heard = torch.cat([self.heard, window[start:end]])
        samples = window.numpy() * np.float32(self.gain)
        if not begins:
            ramp = np.linspace(before / self.gain, 1, len(samples[start:end]))
            samples[:start] *= ramp[0]
            samples[start:end] *= ramp
        factors = np.ones(1) if volume is None else volume.cpu().numpy()
        if np.ptp(factors):
            places = np.arange(len(samples)) * len(factors) / len(samples) - 0.5
            factors = np.interp(places, np.arange(len(factors)), factors)
        else:
            factors = factors[:1].astype(np.float32)
        peak = CEILING / np.maximum(factors, CEILING / PEAK)
        samples = (factors * limit(samples, self.fs, peak))[start:end]
        fade = np.arange(round(FADE_SECONDS * self.fs))[: len(samples)] / (FADE_SECONDS * self.fs)
        for edge in itertools.compress((samples, samples[::-1]), (begins, ends)):
            edge[: len(fade)] *= fade
        return torch.from_numpy(samples).float()


def with_room_tone(samples: Samples, fs: int, before: int, after: int, seed: int) -> Samples:
    """Pad speech with noise of the spectrum and the level of its quietest moment."""
    if not before and not after:
        return samples
    size = min(round(TONE_SECONDS * fs), len(samples))
    moments = sliding_window_view(samples, size)[:: 1 + size // 4]
    quietest = moments[moments.std(axis=1).argmin()]
    power = around(np.abs(np.fft.rfft(quietest * np.hanning(size))) ** 2, 5).mean(1)
    noise = np.fft.rfft(np.random.default_rng(seed).standard_normal(fs * 4))
    shape = np.interp(np.linspace(0, len(power) - 1, len(noise)), np.arange(len(power)), power)
    loop = np.fft.irfft(noise * np.sqrt(shape.clip(0)))
    loop *= min(quietest.std(), LOUDEST_TONE) / max(loop.std(), 1e-20)
    tone = np.resize(loop.astype(np.float32), before + after)
    return np.concatenate([tone[:before], samples, tone[before:]])
