"""For packs of formats 1 to 3 whose acoustic stream quantizes the F0, in place of BEATs."""

import math

import torch
from torch import Tensor

from espnet_pgpt.frontend.base import Frontend
from espnet_pgpt.frontend.f0 import REGISTER, contour, relative, track


class Pitch(Frontend):
    """The harmonic spectrum of the F0. A `relative` contour is moved to `REGISTER` first."""

    def __init__(self, bins: int = 64, fmax: float = 1400.0, relative: bool = False) -> None:
        super().__init__()
        self.size, self.relative = bins, relative
        self.frequencies = torch.nn.Buffer(torch.linspace(60, fmax, bins), persistent=False)

    def rows(self, pitch: Tensor) -> Tensor:
        harmonic = self.frequencies / pitch[:, None]
        comb = (2 * math.pi * harmonic).cos() * (harmonic > 0.25)
        # The offset keeps a pitch's code far from its octave's, whose comb is much the same.
        return comb + (pitch[:, None] / 150).log2()

    def invert(self, rows: Tensor) -> Tensor:
        """Return the pitch whose row is nearest to each of `rows`."""
        pitches = 60 * 2 ** (torch.arange(840, device=rows.device) / 288)
        return pitches[torch.cdist(rows, self.rows(pitches)).argmin(1)]

    def forward(self, speech: Tensor) -> Tensor:
        f0 = REGISTER * 2 ** relative(*track(speech)) if self.relative else contour(speech)
        return self.rows(f0)
