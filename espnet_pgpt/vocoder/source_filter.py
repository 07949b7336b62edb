"""A source-filter vocoder with no weights: pulse and noise excitation, shaped to a mel."""

import math

import torch
from torch import Generator, Tensor
from torch.nn.functional import interpolate, pad

from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.layers.sequences import smooth

ENVELOPE_ROUNDS = 3
TIME_EMPHASIS, FORMANT_EMPHASIS = 0.4, 0.45
"""A regression's onsets are too soft, and its formants too shallow."""

MATCHING_ROUNDS, MOMENTUM = 24, 0.9

VOICED_BAND, NOISE_BAND = (80, 850), (3000, math.inf)
QUIETEST, FLATTEST = 3.0, 3.5
"""In nepers below a vowel's: the level of the voiced band, and its lead over the noise band,
at which a frame is half voiced."""

BLUR = 0.8
"""How far, in harmonics, the envelope is averaged to hide those of the mel and of the pulses."""

CEPSTRA = 80


def voicing(mel: Tensor, centres: Tensor) -> Tensor:
    """Return `(steps,)` from 0 to 1."""
    low, high = (
        mel[:, (a < centres) & (centres < b)].logsumexp(1) for a, b in (VOICED_BAND, NOISE_BAND)
    )
    vowel = low.quantile(0.75, interpolation="lower")
    lead = low - high - (low - high)[low >= vowel].median()
    return (3 * (low - vowel + QUIETEST)).sigmoid() * (2 * (lead + FLATTEST)).sigmoid()


def pulse_train(f0: Tensor, fs: int) -> Tensor:
    """Return pulses of unit power at each sample's F0, with no harmonic above Nyquist."""
    phase = (2 * math.pi * ((f0.cpu().double() / fs).cumsum(0) % 1)).to(f0)
    harmonics, half = (0.475 * fs / f0).floor(), (phase / 2).sin()
    pulses = torch.where(
        half < 1e-3, harmonics, ((harmonics + 0.5) * phase).sin() / (2 * half) - 0.5
    )
    return pulses * (4 * f0 / fs).sqrt()


def minimum_phase(gain: Tensor) -> Tensor:
    """Give `(steps, bins)` the phase with which a vocal tract would ring after each pulse."""
    cepstrum = torch.fft.irfft(gain.log())
    causal = pad(2 * cepstrum[:, 1:CEPSTRA], (1, cepstrum.shape[1] - CEPSTRA))
    return torch.polar(gain, torch.fft.rfft(causal).imag)


def to_bins(transform: MelSpectrogram) -> Tensor:
    """Return the matrix that interpolates a gain for each mel band to one for each FFT bin."""
    return (transform.bank / transform.bank.sum(1, keepdim=True).clamp(min=1e-9)).T


def filter_excitation(
    transform: MelSpectrogram, mel: Tensor, f0: Tensor, rounds: int, generator: Generator | None
) -> Tensor:
    """Give the excitation the mel's spectral envelope, and none of its harmonics."""
    samples, centres = len(mel) * transform.hop_length, transform.centres
    f0 = interpolate(f0[None, None], samples, mode="linear")[0, 0]
    voiced = voicing(mel, centres)[:, None]
    spectrum = voiced.sqrt() * transform.stft(pulse_train(f0, transform.fs))
    spectrum += (1 - voiced).sqrt() * transform.stft(torch.randn_like(f0, generator=generator))
    reach = BLUR * f0[:: transform.hop_length, None, None]
    blur = (1 - (centres[:, None] - centres).abs() / reach).clamp(min=0)

    def envelope(magnitudes: Tensor) -> Tensor:
        return (blur @ magnitudes[..., None].square())[..., 0].sqrt().clamp(min=1e-7)

    target, spread = envelope(mel.exp()), to_bins(transform)
    for number in range(rounds):
        gain = (target / envelope(spectrum.abs() @ transform.bank) @ spread).clamp(min=1e-6)
        speech = transform.istft(spectrum * (gain if number else minimum_phase(gain)))
        spectrum = transform.stft(speech)
    return speech


def source_filter(
    transform: MelSpectrogram, mel: Tensor, f0: Tensor, generator: Generator | None = None
) -> Tensor:
    """A blurred log-mel `(steps, n_mels)` and each token frame's F0 in Hz, to samples.

    Griffin-Lim turns faint harmonics into a hoarse voice. Here they come from the pulses.
    """
    mel = smooth(mel.T, 3).T  # the steps of a frame differ a little, which would hum at 50 Hz
    mel = mel + TIME_EMPHASIS * (mel - smooth(mel.T, 15).T)
    mel = mel + FORMANT_EMPHASIS * (smooth(mel, 7) - smooth(mel, 25))
    return filter_excitation(transform, mel, f0, ENVELOPE_ROUNDS, generator)


def match_mel(
    transform: MelSpectrogram, mel: Tensor, f0: Tensor, generator: Generator | None = None
) -> Tensor:
    """As `source_filter`, for a sharp mel: fast Griffin-Lim, starting from the pulses' phase.

    Each round scales whole mel bands, so the harmonics inside a wide band stay.
    """
    speech = filter_excitation(transform, mel, f0, 1, generator)
    target, spread, previous = mel.exp(), to_bins(transform), None
    for _ in range(MATCHING_ROUNDS):
        latest = transform.stft(speech)
        spectrum = latest if previous is None else previous.lerp(latest, 1 + MOMENTUM)
        gain = target / (spectrum.abs() @ transform.bank).clamp(min=1e-6)
        speech, previous = transform.istft(spectrum * (gain @ spread)), latest
    return speech
