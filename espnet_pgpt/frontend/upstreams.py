"""The two frozen speech models as S3PRL upstreams, and read through ESPnet's `S3prlFrontend`.

All training reads them here, so here a checkpoint of another architecture is refused. A pack that
was trained on one still opens, with the features that it learnt from.
"""

from collections.abc import Sequence
from typing import Any

import s3prl.hub
import torch
from espnet2.asr.frontend.s3prl import S3prlFrontend
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from espnet_pgpt.constants import FRONTEND_HOP
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.base import Frontend, Network, keeping_generators
from espnet_pgpt.frontend.beats import Beats
from espnet_pgpt.frontend.wav2vec2 import Wav2Vec2

HUB_NAMES = {"wav2vec2": "pgpt_wav2vec2", "beats": "beats"}


class Upstream(torch.nn.Module):
    """S3PRL's interface, for one layer. No utterance is padded, which would change it."""

    def __init__(self, frontend: Frontend) -> None:
        super().__init__()
        self.frontend = frontend

    def get_downsample_rates(self, key: str) -> int:
        return FRONTEND_HOP

    def forward(self, wavs: Sequence[Tensor]) -> dict[str, list[Tensor]]:
        frontend, even = self.frontend, len({len(wav) for wav in wavs}) == 1
        found = frontend.together(torch.stack(list(wavs))) if even else map(frontend, wavs)
        rows = [own[: -(-len(wav) // FRONTEND_HOP)] for own, wav in zip(found, wavs, strict=True)]
        return {"hidden_states": [pad_sequence(rows, batch_first=True)]}


def wav2vec2(ckpt: str, layer: int, refresh: bool = False, subtract_mean: bool = False) -> Upstream:
    model = Wav2Vec2(ckpt, layer, subtract_mean)
    model.check_architecture(ckpt)
    return Upstream(model)


def beats(ckpt: str, refresh: bool = False, **options: Any) -> Upstream:
    if (model := Beats(ckpt, **options)).is_tokenizer:
        raise InputError(f"{ckpt} is BEATs' tokenizer. Give a pretrained or fine-tuned model.")
    return Upstream(model)


def register_upstreams() -> None:
    """Add `beats` and `pgpt_wav2vec2` to S3PRL's hub."""
    s3prl.hub.beats, s3prl.hub.pgpt_wav2vec2 = beats, wav2vec2


class ThroughS3prl(Network):
    """A frontend of a `type` in `HUB_NAMES`."""

    narrows = True

    def __init__(self, type: str, weights: str, **options: Any) -> None:
        super().__init__()
        register_upstreams()
        if type == "wav2vec2":
            options.setdefault("subtract_mean", True)  # our default, and not an upstream's
        conf = {"upstream": HUB_NAMES[type], "path_or_url": weights, "extra_conf": options}
        with keeping_generators():
            self.s3prl = S3prlFrontend(frontend_conf=conf, layer=0)
        del self.s3prl.pretrained_params  # a second copy of weights that never change
        self.size = self.s3prl.output_size()
        self.group = self.s3prl.upstream.upstream.frontend.group

    def together(self, speech: Tensor) -> Tensor:
        speech = pad(speech, (0, -speech.shape[1] % (self.group * FRONTEND_HOP)))
        return self.s3prl(speech, torch.full((len(speech),), speech.shape[1]))[0]
