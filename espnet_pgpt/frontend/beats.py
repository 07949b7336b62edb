"""BEATs, read through ESPnet's `S3prlFrontend`."""

import random
from typing import Any

import torch
from espnet2.asr.frontend.s3prl import S3prlFrontend
from torch import Tensor
from torch.nn.functional import pad

from espnet_pgpt.constants import FRONTEND_HOP
from espnet_pgpt.frontend.base import Frontend
from espnet_pgpt.frontend.upstreams import BEATS_BANDS, register_upstreams
from espnet_pgpt.frontend.weights import find_weights


class Beats(Frontend):
    """From a checkpoint file, or from `filename` in a Hub repository."""

    group = BEATS_BANDS

    def __init__(self, weights: str, filename: str | None = None, **options: Any) -> None:
        super().__init__()
        register_upstreams()
        path = str(find_weights(weights, filename))
        conf = {"upstream": "beats", "path_or_url": path, "extra_conf": options}
        python_state = random.getstate()
        with torch.random.fork_rng():  # S3PRL reseeds the global generators
            self.s3prl = S3prlFrontend(frontend_conf=conf, layer=0)
        random.setstate(python_state)
        del self.s3prl.pretrained_params  # a second copy of weights that never change
        self.size = self.s3prl.output_size()

    def forward(self, speech: Tensor) -> Tensor:
        speech = pad(speech, (0, -len(speech) % (self.group * FRONTEND_HOP)))
        return self.s3prl(speech[None], torch.tensor([len(speech)]))[0][0]
