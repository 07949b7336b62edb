"""BEATs from Microsoft's or OpenBEATs' checkpoint, run by ESPnet's encoder."""

import pickle
import zipfile
from typing import Any

import torch
from espnet2.beats.encoder import BeatsEncoder
from torch import Tensor
from torch.nn.functional import pad

from espnet_pgpt.constants import FRONTEND_HOP
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.base import Network, require_weights, uninitialized
from espnet_pgpt.frontend.weights import find_weights
from espnet_pgpt.utils.randomness import keeping_numpy_generator


class Beats(Network):
    """Its patches, where row `8 * t + f` is band `f` of time step `t` (160 ms).

    `weights`, `filename` and `sha256` are those of `find_weights`. The filterbank statistics are
    in no checkpoint. The defaults are for Microsoft's weights; OpenBEATs needs 15.29130 and
    5.90532.
    """

    group, narrows = 8, True

    def __init__(
        self,
        weights: str,
        filename: str | None = None,
        sha256: str | None = None,
        layer: int | None = None,
        fbank_mean: float = 15.41663,
        fbank_std: float = 6.55582,
    ) -> None:
        super().__init__()
        path = find_weights(weights, filename, sha256)
        try:
            mapped = zipfile.is_zipfile(path)  # torch's oldest format cannot be
            stored: dict[str, Any] = torch.load(path, "cpu", weights_only=True, mmap=mapped)
            with uninitialized(Tensor.normal_, Tensor.uniform_):
                self.model = BeatsEncoder(
                    input_size=1,
                    beats_config=stored["cfg"],
                    max_layer=layer,
                    fbank_mean=fbank_mean,
                    fbank_std=fbank_std,
                )
            self.model.encoder.layers = self.model.encoder.layers[:layer]  # the rest is never read
            missing = self.model.load_state_dict(stored["model"], strict=False).missing_keys
        except (OSError, EOFError, LookupError, RuntimeError, pickle.UnpicklingError) as error:
            raise InputError(
                f"{path} is not a BEATs checkpoint with `cfg` and `model`: {error!r}"
            ) from error
        self.is_tokenizer = any(name.startswith("quantize") for name in stored["model"])
        depth, self.size = self.model.config.encoder_layers, self.model.config.encoder_embed_dim
        if layer is not None and not 1 <= layer <= depth:
            raise InputError(f"{path} has layers 1 to {depth}, and no layer {layer}.")
        # ESPnet adds these two constant filters to compute masks.
        constants = {"patch_embedding_pad.weight", "raw2fbank_pad.weight"}
        require_weights(path, "BEATs", set(missing) - constants)

    def together(self, speech: Tensor) -> Tensor:
        # BEATs drops a partial time step, and its last window reaches 240 samples on.
        step = self.group * FRONTEND_HOP
        steps = -(-speech.shape[1] // step)
        padded = pad(speech, (0, max(2, steps) * step + 240 - speech.shape[1]))
        lengths = torch.full((len(padded),), padded.shape[1], device=speech.device)
        with keeping_numpy_generator():  # LayerDrop draws a number even when it is off
            return self.model(padded, lengths)[0][:, : steps * self.group].float()
