"""Stand-ins for BEATs, in recipes that download no acoustic model."""

from einops import rearrange
from torch import Tensor
from torch.nn.functional import pad

from espnet_pgpt.constants import FRONTEND_FS, FRONTEND_HOP
from espnet_pgpt.frontend.base import Frontend
from espnet_pgpt.frontend.mel import MelSpectrogram


class Filterbank(Frontend):
    """Filterbank magnitudes raised to a `power`.

    The defaults resolve the low harmonics, so the stream holds pitch and loudness and
    leaves most of what is said to the semantic one. A root, unlike a logarithm, spends
    few codes on the noise between words.
    """

    def __init__(
        self, bins: int = 56, fmin: float = 50.0, fmax: float = 1000.0, power: float = 0.4
    ) -> None:
        super().__init__()
        self.size, self.power = bins, power
        self.mel = MelSpectrogram(FRONTEND_FS, 2048, 800, FRONTEND_HOP, bins, fmin, fmax)

    def forward(self, speech: Tensor) -> Tensor:
        # The shift puts each window between the two 10 ms mel steps of its frame.
        shifted = pad(speech, (-FRONTEND_HOP // 4, FRONTEND_HOP // 4))
        return (self.mel(shifted) * self.power).exp()


class Patches(Frontend):
    """BEATs' own input, in the layout of its output: 16 by 16 patches of a log filterbank.

    Row `8 * t + f` is band `f` of time step `t` (160 ms).
    """

    group, size = 8, 16 * 16

    def __init__(self) -> None:
        super().__init__()
        self.mel = MelSpectrogram(FRONTEND_FS, 1024, 400, FRONTEND_HOP // 2, 128, 20.0, scale="htk")

    def forward(self, speech: Tensor) -> Tensor:
        whole = pad(speech, (0, -len(speech) % (self.group * FRONTEND_HOP)))
        patches = "(t steps) (f bins) -> (t f) (steps bins)"
        return rearrange(self.mel(whole), patches, steps=16, bins=16)
