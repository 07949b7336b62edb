"""S3PRL upstreams that load strictly: BEATs, and wav2vec 2.0 cut at one layer."""

import pickle
from collections.abc import Sequence
from typing import Any

import s3prl.hub
import torch
from espnet2.beats.encoder import BeatsEncoder
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from espnet_pgpt.constants import FRONTEND_HOP
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.base import require_weights
from espnet_pgpt.frontend.wav2vec2 import Wav2Vec2

BEATS_BANDS = 8
"""BEATs gives this many frequency bands for each time step of as many frames."""


class Upstream(torch.nn.Module):
    """S3PRL's interface, for one layer. Each utterance runs alone: padding would change it."""

    def get_downsample_rates(self, key: str) -> int:
        return FRONTEND_HOP

    def encode(self, speech: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, wavs: Sequence[Tensor]) -> dict[str, list[Tensor]]:
        return {"hidden_states": [pad_sequence([self.encode(w) for w in wavs], True)]}


class Wav2Vec2Upstream(Upstream):
    """Hidden state `layer` of a `transformers` checkpoint."""

    def __init__(self, ckpt: str, layer: int, refresh: bool = False) -> None:
        super().__init__()
        self.frontend = Wav2Vec2(ckpt, layer)

    def encode(self, speech: Tensor) -> Tensor:
        return self.frontend.encode(speech)


class BeatsUpstream(Upstream):
    """BEATs' patches, where row `8 * t + f` is band `f` of time step `t` (160 ms).

    The filterbank statistics are in no checkpoint. The defaults are for Microsoft's
    weights; OpenBEATs needs 15.29130 and 5.90532.
    """

    def __init__(
        self,
        ckpt: str,
        layer: int | None = None,
        fbank_mean: float = 15.41663,
        fbank_std: float = 6.55582,
        refresh: bool = False,
    ) -> None:
        super().__init__()
        try:
            stored: dict[str, Any] = torch.load(ckpt, map_location="cpu", weights_only=True)
            self.model = BeatsEncoder(
                input_size=1,
                beats_config=stored["cfg"],
                max_layer=layer,
                fbank_mean=fbank_mean,
                fbank_std=fbank_std,
            )
            missing = self.model.load_state_dict(stored["model"], strict=False).missing_keys
        except (OSError, EOFError, LookupError, RuntimeError, pickle.UnpicklingError) as error:
            raise InputError(
                f"{ckpt} is not a BEATs checkpoint with `cfg` and `model`: {error!r}"
            ) from error
        depth = self.model.config.encoder_layers
        if layer is not None and not 1 <= layer <= depth:
            raise InputError(f"{ckpt} has layers 1 to {depth}, and no layer {layer}.")
        # ESPnet adds these two constant filters to compute masks.
        constants = {"patch_embedding_pad.weight", "raw2fbank_pad.weight"}
        require_weights(ckpt, "BEATs", set(missing) - constants)
        if layer is not None:
            del self.model.encoder.layers[layer:]

    def encode(self, speech: Tensor) -> Tensor:
        # BEATs drops a partial time step, and its last window reaches 240 samples on.
        step = BEATS_BANDS * FRONTEND_HOP
        steps = max(2, -(-len(speech) // step))
        padded = pad(speech, (0, steps * step + 240 - len(speech)))
        patches = self.model(padded[None], torch.tensor([len(padded)], device=speech.device))[0]
        return patches[0, : -(-len(speech) // FRONTEND_HOP)]


def register_upstreams() -> None:
    """Add `beats` and `pgpt_wav2vec2` to S3PRL's hub."""
    s3prl.hub.beats = BeatsUpstream
    s3prl.hub.pgpt_wav2vec2 = Wav2Vec2Upstream
