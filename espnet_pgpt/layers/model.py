"""What ESPnet's trainer asks of a model."""

from collections.abc import Mapping

from espnet2.torch_utils.device_funcs import force_gatherable
from espnet2.train.abs_espnet_model import AbsESPnetModel
from torch import Tensor

type Report = tuple[Tensor, dict[str, Tensor], Tensor]


class Model(AbsESPnetModel):
    """An ESPnet model that needs no statistics pass before training."""

    def collect_feats(self, **batch: Tensor) -> dict[str, Tensor]:
        return {}


def report(loss: Tensor, stats: Mapping[str, Tensor], weight: int) -> Report:
    """Return the loss, the figures to log, and how much the batch counts in their averages."""
    logged = {name: value.detach() for name, value in {"loss": loss, **stats}.items()}
    return force_gatherable((loss, logged, weight), loss.device)
