"""A source-filter vocoder with no weights: pulse and noise excitation, shaped to a mel."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import interpolate, pad

from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.layers.sequences import smooth
from espnet_pgpt.utils.channels_last import linear

ENVELOPE_ROUNDS = 3
TIME_EMPHASIS, FORMANT_EMPHASIS = 0.4, 0.45
"""A regression's onsets are too soft, and its formants too shallow."""

MOMENTUM, RELAXATION = 0.8, 1.3
"""Each round's gain is raised to the last, which saves a quarter of them. At 1.5 they diverge."""

VOICED_BAND, NOISE_BAND = (80, 850), (3000, math.inf)
QUIETEST, FLATTEST = 3.0, 3.5
"""In nepers below a vowel's: the level of the voiced band, and its lead over the noise band,
at which a frame is half voiced."""

BLUR = 0.8
"""How far, in harmonics, the envelope is averaged to hide those of the mel and of the pulses."""

CEPSTRA = 80


class Source(NamedTuple):
    """What the excitation is made of."""

    f0: Tensor  # (frames,), in Hz
    noise: Tensor  # (samples,)
    cycles: float = 0.0  # of the pulses, before the first sample
    speech: Tensor | None = None  # a log-mel of the voice, for its vowels' level; else the target


def voicing(mel: Tensor, speech: Tensor, centres: Tensor) -> Tensor:
    """Return `(steps,)` from 0 to 1, by how much each step is like the vowels in `speech`."""

    def measure(steps: Tensor) -> tuple[Tensor, Tensor]:
        bands = ((a < centres) & (centres < b) for a, b in (VOICED_BAND, NOISE_BAND))
        low, high = (steps[:, band].logsumexp(1) for band in bands)
        return low, low - high

    (level, lead), (levels, leads) = measure(mel), measure(speech)
    vowel = levels.quantile(0.75, interpolation="lower")
    lead = lead - leads[levels >= vowel].median()
    return (3 * (level - vowel + QUIETEST)).sigmoid() * (2 * (lead + FLATTEST)).sigmoid()


def pulse_train(f0: Tensor, fs: int, cycles: float = 0.0) -> Tensor:
    """Return pulses of unit power at each sample's F0, with no harmonic above Nyquist."""
    phase = (2 * math.pi * ((cycles + (f0.cpu().double() / fs).cumsum(0)) % 1)).to(f0)
    harmonics, half = (0.475 * fs / f0).floor(), (phase / 2).sin()
    pulses = torch.where(
        half < 1e-3, harmonics, ((harmonics + 0.5) * phase).sin() / (2 * half) - 0.5
    )
    return pulses * (4 * f0 / fs).sqrt()


def minimum_phase(gain: Tensor) -> Tensor:
    """Give `(steps, bins)` the phase with which a vocal tract would ring after each pulse."""
    cepstrum = torch.fft.irfft(gain.log())
    causal = pad(2 * cepstrum[:, 1:CEPSTRA], (1, cepstrum.shape[1] - CEPSTRA))
    phase = torch.fft.rfft(causal).imag.contiguous()
    return torch.complex(gain * phase.cos(), gain * phase.sin())  # `polar` is not vectorized


def bands(transform: MelSpectrogram, spectrum: Tensor) -> Tensor:
    """Return a spectrum's mel magnitudes. `abs` would take three times as long."""
    real, imaginary = spectrum.real, spectrum.imag
    return linear((real * real).addcmul_(imaginary, imaginary).sqrt_()[None], transform.bank.T)[0]


def filter_excitation(
    transform: MelSpectrogram, mel: Tensor, source: Source, rounds: int
) -> Tensor:
    """Give the excitation the mel's spectral envelope, and none of its harmonics."""
    samples, centres = len(mel) * transform.hop_length, transform.centres
    f0 = interpolate(source.f0[None, None], samples, mode="linear")[0, 0]
    voiced = voicing(mel, mel if source.speech is None else source.speech, centres)[:, None]
    spectrum = voiced.sqrt() * transform.stft(pulse_train(f0, transform.fs, source.cycles))
    spectrum += (1 - voiced).sqrt() * transform.stft(source.noise)
    reach = BLUR * f0[:: transform.hop_length, None, None]
    side = int(((centres[:, None] - centres).abs() < reach.max()).sum(1).max()) // 2 + 1

    def neighbours(values: Tensor) -> Tensor:
        return pad(values, (side, side)).unfold(-1, 2 * side + 1, 1)

    blur = ((centres[:, None] - neighbours(centres)).abs() / -reach).add_(1).clamp_(min=0)

    def envelope(magnitudes: Tensor) -> Tensor:
        return (blur * neighbours(magnitudes.square())).sum(-1).sqrt().clamp(min=1e-7)

    target, spread = envelope(mel.exp()), transform.spread
    for left in reversed(range(rounds)):
        gain = (target / envelope(bands(transform, spectrum)) @ spread).clamp(min=1e-6)
        speech = transform.istft(spectrum * (gain if left < rounds - 1 else minimum_phase(gain)))
        spectrum = transform.stft(speech) if left else spectrum
    return speech


def source_filter(transform: MelSpectrogram, mel: Tensor, source: Source) -> Tensor:
    """A blurred log-mel `(steps, n_mels)` to samples.

    Griffin-Lim turns faint harmonics into a hoarse voice. Here they come from the pulses.
    """
    mel = smooth(mel.T, 3).T  # the steps of a frame differ a little, which would hum at 50 Hz
    mel = mel + TIME_EMPHASIS * (mel - smooth(mel.T, 15).T)
    mel = mel + FORMANT_EMPHASIS * (smooth(mel, 7) - smooth(mel, 25))
    return filter_excitation(transform, mel, source, ENVELOPE_ROUNDS)


def match_mel(transform: MelSpectrogram, mel: Tensor, source: Source, rounds: int) -> Tensor:
    """As `source_filter`, for a sharp mel: fast Griffin-Lim, starting from the pulses' phase.

    Each round scales whole mel bands, so the harmonics inside a wide band stay.
    """
    speech = filter_excitation(transform, mel, source, 1)
    target, spread, previous = mel.exp(), transform.spread, speech
    for _ in range(rounds):
        spectrum = transform.stft(previous.lerp(speech, 1 + MOMENTUM))
        gain = (target / bands(transform, spectrum).clamp_(min=1e-6)).pow_(RELAXATION)
        speech, previous = transform.istft(spectrum.mul_(linear(gain[None], spread.T)[0])), speech
    return speech
