"""From a frozen model's rows to 50 Hz frames, and back."""

from einops.layers.torch import Rearrange
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool1d

from espnet_pgpt.layers.sequences import centred, masked_mean
from espnet_pgpt.tokenizer.standardizer import Standardizer

MEL_DEVIATION = 1.5
"""About that of a log-mel band over an utterance."""


def frame_loss(frames: Tensor, spectra: Tensor, mask: Tensor) -> Tensor:
    """Ask each decoded frame for the log-mel `(batch, frames, n_mels)` of its own 20 ms.

    The feature loss sees a group as a whole, and is the same for any order of its frames. This
    one ties each to its time. It is read from the first channels, which follow a linear layer and
    so need no head. The mean spectrum is left to the speaker vector.
    """
    bands = min(spectra.shape[-1], frames.shape[-1] // 2)
    spectra = centred(adaptive_avg_pool1d(spectra, bands), mask)
    return masked_mean((frames[..., :bands] - spectra / MEL_DEVIATION).square(), mask)


def regrouping(size: int, narrow: int, group: int, target: int) -> nn.Sequential:
    """Narrow each row, then make each run of `group` rows from all of them together."""
    return nn.Sequential(
        nn.Linear(size, narrow),
        Rearrange("batch (time group) size -> batch time (group size)", group=group),
        nn.Linear(group * narrow, group * narrow),
        Rearrange("batch time (group size) -> batch (time group) size", group=group),
        nn.Linear(narrow, target),
    )


class Projector(nn.Module):
    """Maps frozen rows `(batch, rows, size)` to frames `(batch, rows, width)`.

    wav2vec 2.0's rows are frames already. BEATs' are a `group` of eight bands for every
    eight frames, so each of those frames is made from all eight bands.
    """

    def __init__(self, size: int, group: int, width: int) -> None:
        super().__init__()
        self.group = group
        self.standardizer = Standardizer(size)
        self.project: nn.Module
        self.restore: nn.Module
        if group == 1:
            self.project, self.restore = nn.Linear(size, width), nn.Linear(width, size)
        else:
            self.project = regrouping(size, width // 4, group, width)
            self.restore = regrouping(width, width // 4, group, size)

    def row_mask(self, mask: Tensor) -> Tensor:
        """Widen a mask of frames to the rows that describe them."""
        return mask[:, :: self.group].repeat_interleave(self.group, dim=1)

    def centre(self, rows: Tensor, mask: Tensor) -> Tensor:
        """Take from each band its mean over the utterance."""
        steps = rows.reshape(len(rows), -1, self.group * rows.shape[2])
        return centred(steps, mask[:, :: self.group]).view(rows.shape)

    def forward(self, rows: Tensor) -> Tensor:
        return self.project(self.standardizer(rows))
