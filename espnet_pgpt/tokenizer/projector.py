"""From a frozen model's rows to 50 Hz frames, and back."""

from einops.layers.torch import Rearrange
from torch import Tensor, nn

from espnet_pgpt.tokenizer.standardizer import Standardizer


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

    def forward(self, rows: Tensor) -> Tensor:
        return self.project(self.standardizer(rows))
