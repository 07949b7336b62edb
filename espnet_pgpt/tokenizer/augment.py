"""Augmentation of log-mels `(batch, steps, n_mels)`: more speakers, and worse prompts."""

import functools
import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.frontend.f0 import Harmonics
from espnet_pgpt.frontend.mel import MelSpectrogram

SNR = (3.0, 30.0)
BABBLE_SHARE, TALKERS = 0.25, 4
MUSIC_SHARE, NOTE_FRAMES = 0.25, (40, 24, 16)
REVERBERATION_SECONDS, DIRECT_DECIBELS = (0.2, 0.8), (-2.0, 10.0)
TELEPHONE_LOW, TELEPHONE_HIGH = (100.0, 400.0), (3000.0, 4000.0)


def uniform(like: Tensor, low: float, high: float) -> Tensor:
    """One number a row, shaped `(batch, 1, 1)`."""
    return low + (high - low) * torch.rand(len(like), 1, 1, device=like.device)


def warp(mel: Tensor, factors: Tensor, centres: Tensor) -> Tensor:
    """Multiply each row's frequencies, and so its F0 and formants, by its factor."""
    sources = (centres / factors[:, None]).clamp(centres[0], centres[-1])
    below = (torch.searchsorted(centres, sources) - 1).clamp(min=0)
    places = below + (sources - centres[below]) / centres.diff()[below]
    distance = places[..., None] - torch.arange(len(centres), device=mel.device)
    lanczos = distance.sinc() * (distance / 3).sinc() * (distance.abs() < 3)
    return mel @ (lanczos / lanczos.sum(-1, keepdim=True)).mT


def reverberation(power: Tensor, steps_a_second: int) -> Tensor:
    """Return the power of an exponentially decaying tail."""
    time = torch.arange(power.shape[1], device=power.device)
    lag = (time[:, None] - time) / steps_a_second
    rate = 6 * math.log(10) / uniform(power, *REVERBERATION_SECONDS)
    tail = (-rate * lag.abs()).exp() * (lag > 0) * rate / steps_a_second
    ripple = (0.5 * torch.randn_like(power)).exp()
    return tail @ power * ripple * 10 ** (-uniform(power, *DIRECT_DECIBELS) / 10)


harmonics_of = functools.cache(Harmonics)


def music(power: Tensor, transform: MelSpectrogram) -> Tensor:
    """Return the power of a few instruments, each playing notes of its own length."""
    batch, steps, _ = power.shape
    frames, total = steps // transform.steps_per_frame, torch.zeros_like(power)
    harmonics = harmonics_of(transform).to(power.device)
    for length in NOTE_FRAMES:
        notes = 70 * 10 ** torch.rand(batch, frames // length + 1, device=power.device)
        f0 = notes.repeat_interleave(length, dim=1)[:, :frames]
        above = transform.centres / f0.repeat_interleave(transform.steps_per_frame, 1)[..., None]
        ripple = (3 * harmonics(f0).view_as(power)).exp()
        total += ripple * (above > 0.8) * above ** -uniform(power, 1.0, 3.0)
    return total


def noise(power: Tensor, mask: Tensor, transform: MelSpectrogram) -> Tensor:
    """Return the power of coloured noise, music, or the batch's other speakers, at a random SNR."""
    batch, steps, n_mels = power.shape
    white = transform(torch.randn(steps * transform.hop_length, device=power.device))
    slope = uniform(power, -2.0, 0.5).clamp(max=0) * (transform.centres / 1000).log()
    bumps = interpolate(torch.randn(batch, 1, 8, device=power.device), n_mels, mode="linear")
    coloured = (2 * white + slope + uniform(power, -1.0, 1.5).clamp(min=0) * bumps).exp()
    # In a batch of few rows, some talkers are the speaker herself, at another time.
    babble = sum((power * mask).roll((n, 37 * n), (0, 1)) for n in range(1, TALKERS + 1))
    kind = uniform(power, 0, 1)
    chosen = coloured.where(kind > MUSIC_SHARE, music(power, transform))
    chosen = chosen.where(kind < 1 - BABBLE_SHARE, babble)
    bandwidths = transform.centres.diff(prepend=transform.centres.new_zeros(1))
    own, added = ((x * bandwidths * mask).sum((1, 2), keepdim=True) for x in (power, chosen))
    return chosen * own / added.clamp(min=1e-12) * 10 ** (-uniform(power, *SNR) / 10)


def telephone(power: Tensor, centres: Tensor) -> Tensor:
    """Return each band's gain in power, for a passband with edges of random steepness."""
    below = (uniform(power, *TELEPHONE_LOW) / centres) ** uniform(power, 4, 16)
    above = (centres / uniform(power, *TELEPHONE_HIGH)) ** (12 * 8 ** uniform(power, 0, 1))
    return 1 / (1 + below + above)


@dataclass(frozen=True)
class Augmentation:
    """Each share is the probability for a row.

    Attributes:
        warp: Of the rows that the discriminator does not see, those in a higher or lower voice.
        max_warp: The largest factor on their frequencies. Its inverse is the smallest.
        noise: Prompts with noise, music or babble, 3 to 30 dB below the speech.
        reverberation: Prompts in a room.
        telephone: Prompts in a band of about 300 to 3,400 Hz.
    """

    warp: float = 0.0
    max_warp: float = 1.15
    noise: float = 0.0
    reverberation: float = 0.0
    telephone: float = 0.0

    @property
    def degrades(self) -> bool:
        return any((self.noise, self.reverberation, self.telephone))

    def factors(self, allowed: Tensor) -> Tensor:
        """Draw each row's warp, which is 1 where it is not `allowed`."""
        chosen = allowed & (uniform(allowed, 0, 1)[:, 0, 0] < self.warp)
        return self.max_warp ** (uniform(allowed, -1, 1)[:, 0, 0] * chosen)

    def degrade(self, mel: Tensor, mask: Tensor, transform: MelSpectrogram) -> Tensor:
        """`mask` is `(batch, steps)`. Powers add, so no waveform is needed."""
        power, mask = (2 * mel).exp() * mask[..., None], mask[..., None]
        rate = FRAME_RATE * transform.steps_per_frame
        rooms = (uniform(mel, 0, 1) < self.reverberation).nonzero()[:, 0]
        power[rooms] += reverberation(power[rooms], rate)
        if len(noisy := (uniform(mel, 0, 1) < self.noise).nonzero()[:, 0]):
            power[noisy] += noise(power[noisy], mask[noisy], transform)
        calls = uniform(mel, 0, 1) < self.telephone
        power = torch.where(calls, power * telephone(power, transform.centres), power)
        return torch.where(mask, power.clamp(min=transform.floor**2).log() / 2, mel)
