"""The treble that a recording lacks, as one sampled at 16 kHz or sent by telephone does."""

import torch
from torch import Tensor

LOWEST_EDGE = 3000.0
CLIFF, CLIFF_BANDS = 3.5, 4
"""A channel's edge falls by so many nepers (30 dB) within so many bands. No voice does."""

CLICK_STEPS = 6
"""So many of a band's loudest are passed over, as a cut or a click has every frequency."""

SLOPE = 0.06
"""The nepers by which full-band speech falls from one band to the next, above 7 kHz."""


def bandwidth(mel: Tensor, mask: Tensor, centres: Tensor) -> Tensor:
    """Return how many bands each log-mel `(batch, steps, n_mels)` has under its channel's edge."""
    real = mel.masked_fill(~mask[..., None], -100.0)
    peaks = real.topk(min(CLICK_STEPS + 1, mel.shape[1]), dim=1).values[:, -1]
    above = peaks.flip(1).cummax(1).values.flip(1)
    is_past = (above.roll(CLIFF_BANDS, 1) - above > CLIFF) & (centres > LOWEST_EDGE)
    edge = is_past.int().argmax(1) - CLIFF_BANDS // 2
    return edge.where(is_past.any(1), len(centres))


def extend(mel: Tensor, bands: Tensor) -> Tensor:
    """Replace all but each row's first `bands`, by going on from the last few at each step."""
    beyond = torch.arange(mel.shape[2], device=mel.device) - bands[:, None, None]
    last = (beyond < 0) & (beyond >= -CLIFF_BANDS)
    level = (mel * last).sum(2, keepdim=True) / CLIFF_BANDS
    return mel.where(beyond < 0, level - SLOPE * (beyond + CLIFF_BANDS / 2))
