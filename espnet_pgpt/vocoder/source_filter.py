"""A vocoder with no weights: a buzz at a known pitch and a hiss, shaped to a mel spectrogram.

A small flow draws harmonics faintly, which Griffin-Lim turns into a hoarse voice. Here they
come from the buzz, and the mel gives only the envelope.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import interpolate, pad

from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.layers.sequences import smooth

ITERATIONS = 3
TIME_EMPHASIS, FORMANT_EMPHASIS = 0.4, 0.45
"""A regression's onsets are too soft, and its formants too shallow."""

VOICE_BAND, HISS_BAND = (80, 850), (3000, math.inf)
QUIETEST, FLATTEST = 3.0, 3.5
"""In nepers below a vowel's: the level of the voice band, and its lead over the hiss band,
at which a frame is half voiced."""

BLUR = 0.8
"""How far, in harmonics, the envelope is averaged to hide those of the mel and of the buzz."""

CEPSTRA = 80


def voicing(mel: Tensor, centres: Tensor) -> Tensor:
    """Return `(steps,)` from 0 to 1."""
    low, high = (
        mel[:, (a < centres) & (centres < b)].logsumexp(1) for a, b in (VOICE_BAND, HISS_BAND)
    )
    vowel = low.quantile(0.75, interpolation="lower")
    lead = low - high - (low - high)[low >= vowel].median()
    return (3 * (low - vowel + QUIETEST)).sigmoid() * (2 * (lead + FLATTEST)).sigmoid()


def buzz(pitch: Tensor, fs: int) -> Tensor:
    """Return pulses of unit power at each sample's pitch, with no harmonic above Nyquist."""
    phase = (2 * math.pi * ((pitch.cpu().double() / fs).cumsum(0) % 1)).to(pitch)
    harmonics, half = (0.475 * fs / pitch).floor(), (phase / 2).sin()
    pulses = torch.where(
        half < 1e-3, harmonics, ((harmonics + 0.5) * phase).sin() / (2 * half) - 0.5
    )
    return pulses * (4 * pitch / fs).sqrt()


def minimum_phase(gain: Tensor) -> Tensor:
    """Give `(steps, bins)` the phase with which a vocal tract would ring after each pulse."""
    cepstrum = torch.fft.irfft(gain.log())
    causal = pad(2 * cepstrum[:, 1:CEPSTRA], (1, cepstrum.shape[1] - CEPSTRA))
    return torch.polar(gain, torch.fft.rfft(causal).imag)


def source_filter(transform: MelSpectrogram, mel: Tensor, pitch: Tensor) -> Tensor:
    """A log-mel `(steps, n_mels)` and each token frame's pitch in Hz, to samples."""
    samples, bank = len(mel) * transform.hop_length, transform.bank
    centres = torch.linspace(0, transform.fs / 2, len(bank)).to(bank) @ bank / bank.sum(0)
    pitch = interpolate(pitch[None, None], samples, mode="linear")[0, 0]
    mel = smooth(mel.T, 3).T  # the steps of a frame differ a little, which would hum at 50 Hz
    mel = mel + TIME_EMPHASIS * (mel - smooth(mel.T, 15).T)
    mel = mel + FORMANT_EMPHASIS * (smooth(mel, 7) - smooth(mel, 25))

    voiced = voicing(mel, centres)[:, None]
    spectrum = voiced.sqrt() * transform.stft(buzz(pitch, transform.fs))
    spectrum += (1 - voiced).sqrt() * transform.stft(torch.randn_like(pitch))
    reach = BLUR * pitch[:: transform.hop_length, None, None]
    blur = (1 - (centres[:, None] - centres).abs() / reach).clamp(min=0)

    def envelope(magnitudes: Tensor) -> Tensor:
        return (blur @ magnitudes[..., None].square())[..., 0].sqrt().clamp(min=1e-7)

    target, to_bins = envelope(mel.exp()), (bank / bank.sum(1, keepdim=True).clamp(min=1e-9)).T
    for iteration in range(ITERATIONS):
        gain = (target / envelope(spectrum.abs() @ bank) @ to_bins).clamp(min=1e-6)
        speech = transform.istft(spectrum * (gain if iteration else minimum_phase(gain)))
        spectrum = transform.stft(speech)
    return speech
