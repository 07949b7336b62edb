"""Drawing the decoder's log-mel `(steps, n_mels)` toward the reference's, one step at a time."""

import torch
import torchaudio
from torch import Tensor

NEPER = 8.686  # decibels
NOISE_SHARE, GATE_MARGIN, GATE_SLOPE = 0.1, 2.0, 1.2
"""The quietest steps tell the noise, and the gate is half open so many nepers above it."""

NEIGHBOURS, CEPSTRA = 6, 32
TILT_CEPSTRA = 3
"""The first hold a step's level and tilt. They stay, as speech would otherwise flutter."""

RISE = 1.5
"""The power by which the weight grows up the bands. The low ones hold the words and the F0."""


def match(mel: Tensor, reference: Tensor, weight: float) -> Tensor:
    """Move each step's envelope toward the mean of the reference's nearest, as kNN-VC does.

    The upper formants tell most of a voice, and the postnet makes them more like its training's.
    """
    basis = torchaudio.functional.create_dct(CEPSTRA, mel.shape[1], "ortho").to(mel)
    own, theirs = mel @ basis, reference @ basis
    nearest = torch.cdist(own, theirs).topk(min(NEIGHBOURS, len(theirs)), largest=False).indices
    change = (theirs[nearest].mean(1) - own)[:, TILT_CEPSTRA:] @ basis.T[TILT_CEPSTRA:]
    return mel + weight * torch.linspace(0, 1, mel.shape[1], device=mel.device) ** RISE * change


def gate(mel: Tensor, reference: Tensor, decibels: float) -> Tensor:
    """Lower all that is near the reference's noise."""
    levels = reference.logsumexp(1)
    noise = reference[levels <= levels.quantile(NOISE_SHARE)].mean(0)
    return mel - decibels / NEPER * (GATE_SLOPE * (noise + GATE_MARGIN - mel)).sigmoid()
