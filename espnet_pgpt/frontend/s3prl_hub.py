"""Any upstream of S3PRL's hub as a frontend: HuBERT, WavLM, XLS-R and the rest."""

import difflib
import math
from typing import Any

import s3prl.hub
import torch
from torch import Tensor
from torch.nn.functional import pad

from espnet_pgpt.constants import FRONTEND_FS, FRONTEND_HOP
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.base import Network, keeping_generators
from espnet_pgpt.frontend.s3prl_guard import running_no_code
from espnet_pgpt.frontend.weights import find_weights
from espnet_pgpt.utils.randomness import keeping_numpy_generator

LOCAL = (
    "data2vec_local",
    "hubert_local",
    "multires_hubert_local",
    "unispeech_sat_local",
    "wav2vec2_local",
    "wavlm_local",
)
"""The upstreams that may be given `weights`. Each reads that one file, and loads it strictly."""

SHORTEST = 3
"""Less audio is padded to so many of the upstream's strides, and as many of our frames."""


def published_names() -> list[str]:
    """Return the upstreams that bring their own checkpoint, or need none.

    The hub also holds whatever its modules import, and ours that `register` adds.
    """
    homes = {
        name: getattr(s3prl.hub, name).__module__
        for name in s3prl.hub.options(only_registered_ckpt=True)
    }
    return [n for n, home in homes.items() if home.startswith("s3prl.") and "hubconf" in home]


def check_name(upstream: str, has_weights: bool) -> None:
    if has_weights and upstream not in LOCAL:
        raise InputError(
            f"The upstream {upstream!r} takes no `weights`. Remove them, or name their "
            f"architecture: one of {', '.join(LOCAL)}."
        )
    if not has_weights and upstream in LOCAL:
        raise InputError(f"The upstream {upstream!r} needs `weights`.")
    if not has_weights and upstream not in (names := published_names()):
        nearest = difflib.get_close_matches(upstream.lower(), names)
        raise InputError(
            f"S3PRL has no published upstream {upstream!r}. "
            f"Try {', '.join(nearest or ['hubert_base', 'wavlm_large', 'xls_r_300m'])}."
        )


def drop_layers_above(model: Any, layer: int) -> None:
    """Save their time where a hidden state is a layer's input, as in the wav2vec 2.0 family."""
    hooks = [hook.module_path for hook in getattr(model, "hooks", ())]
    if hooks[layer : layer + 1] == [f"self.model.encoder.layers[{layer}]"]:
        del model.model.encoder.layers[layer + 1 :]


def at_frame_rate(rows: Tensor, stride: int, frames: int) -> Tensor:
    """Average the rows, of `stride` samples each, over each frame. The last fills any lack."""
    unit = math.gcd(stride, FRONTEND_HOP)
    starts = torch.arange(0, frames * FRONTEND_HOP, unit, device=rows.device)
    return rows[(starts // stride).clamp(max=len(rows) - 1)].unflatten(0, (frames, -1)).mean(1)


class S3prlUpstream(Network):
    """Hidden state `layer` of an `upstream`, counted as S3PRL and ESPnet count them.

    S3PRL downloads a published upstream. One in `LOCAL` takes what `find_weights` does.
    `subtract_mean` removes each utterance's mean, and with it much of the speaker.
    """

    def __init__(
        self,
        upstream: str,
        layer: int,
        weights: str | None = None,
        filename: str | None = None,
        sha256: str | None = None,
        subtract_mean: bool = True,
    ) -> None:
        super().__init__()
        check_name(upstream, weights is not None)
        given = {}
        if weights is not None:  # absolute, as S3PRL takes a path that starts with http for a URL
            given["ckpt"] = str(find_weights(weights, filename, sha256).absolute())
        try:
            with keeping_generators(), running_no_code(), torch.no_grad():
                self.model = getattr(s3prl.hub, upstream)(**given).eval()  # without LayerDrop
                states = self.model([torch.randn(FRONTEND_FS)])["hidden_states"]
            strides = self.model.get_downsample_rates("hidden_states")
        except Exception as error:  # each upstream has its own
            reason = error if isinstance(error, InputError) else f"{error!r:.600}"
            raise InputError(f"Cannot load {weights or upstream} with S3PRL. {reason}") from error
        if not 0 <= layer < len(states):
            raise InputError(f"{upstream} has layers 0 to {len(states) - 1}, and no layer {layer}.")
        drop_layers_above(self.model, layer)
        self.layer, self.size, self.subtract_mean = layer, states[layer].shape[-1], subtract_mean
        self.stride = strides if isinstance(strides, int) else strides[layer]

    def together(self, speech: Tensor) -> Tensor:
        frames = -(-speech.shape[1] // FRONTEND_HOP)
        shortest = SHORTEST * max(self.stride, FRONTEND_HOP)
        speech = pad(speech, (0, max(shortest, frames * FRONTEND_HOP) - speech.shape[1]))
        with keeping_numpy_generator():  # WavLM's LayerDrop draws a number even when it is off
            states = self.model(list(speech))["hidden_states"][self.layer].float()
        features = torch.stack([at_frame_rate(rows, self.stride, frames) for rows in states])
        return features - features.mean(1, keepdim=True) if self.subtract_mean else features
