"""wav2vec 2.0 from a `transformers` checkpoint, run by torchaudio.

Importing `transformers` would add half to the time of `pgpt say`.
"""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import torchaudio
from torch import Tensor
from torch.nn.functional import layer_norm, pad

from espnet_pgpt.constants import FRONTEND_FS, FRONTEND_HOP
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.base import Network, require_weights, uninitialized
from espnet_pgpt.frontend.weights import CONFIGS, TENSORS, find_folder

SHORTEST = 3 * FRONTEND_HOP
"""Less is padded to so many samples, as S3PRL's shortest comes to."""

PLACES = {
    "feature_extractor.": "feature_extractor.",
    "feature_projection.": "encoder.feature_projection.",
    "encoder.": "encoder.transformer.",
}
"""What torchaudio calls each part."""

ASSUMED = {
    "model_type": "wav2vec2",
    "hidden_act": "gelu",
    "feat_extract_activation": "gelu",
    "layer_norm_eps": 1e-5,
    "adapter_attn_dim": None,
    "sampling_rate": FRONTEND_FS,
    "hop": FRONTEND_HOP,
}
"""WavLM, MMS and others have all of wav2vec 2.0's weights, and would load to wrong features."""


def weight_files(folder: Path, pattern: str) -> list[Path]:
    """Return the whole model's file, or else its shards. Beside it may lie an fp16 copy."""
    return list(folder.glob(pattern.replace("*", ""))) or sorted(folder.glob(pattern))


def read_tensors(folder: Path) -> dict[str, Tensor]:
    stored: dict[str, Tensor] = {}
    for path in weight_files(folder, TENSORS[0]):
        stored |= safetensors.torch.load_file(path)
    for path in () if stored else weight_files(folder, TENSORS[1]):
        stored |= torch.load(path, map_location="cpu", weights_only=True)
    return {
        new + name.removeprefix("wav2vec2.").removeprefix(old): tensor
        for name, tensor in stored.items()
        for old, new in PLACES.items()
        if name.removeprefix("wav2vec2.").startswith(old)
    }


def build_network(config: Mapping[str, Any], layers: int) -> torchaudio.models.Wav2Vec2Model:
    shapes = zip(config["conv_dim"], config["conv_kernel"], config["conv_stride"], strict=True)
    return torchaudio.models.wav2vec2_model(
        extractor_mode=f"{config['feat_extract_norm']}_norm",
        extractor_conv_layer_config=list(shapes),
        extractor_conv_bias=config["conv_bias"],
        encoder_embed_dim=config["hidden_size"],
        encoder_pos_conv_kernel=config["num_conv_pos_embeddings"],
        encoder_pos_conv_groups=config["num_conv_pos_embedding_groups"],
        encoder_num_layers=layers,
        encoder_num_heads=config["num_attention_heads"],
        encoder_ff_interm_features=config["intermediate_size"],
        encoder_layer_norm_first=config["do_stable_layer_norm"],
        encoder_projection_dropout=0.0,
        encoder_attention_dropout=0.0,
        encoder_ff_interm_dropout=0.0,
        encoder_dropout=0.0,
        encoder_layer_drop=0.0,
        aux_num_out=None,
    )


class Wav2Vec2(Network):
    """Hidden state `layer` of a Hub name or a folder. The layers above it are not built.

    `subtract_mean` removes each utterance's mean, and with it much of the speaker.
    """

    narrows = True

    def __init__(self, weights: str, layer: int, subtract_mean: bool = True) -> None:
        super().__init__()
        folder = find_folder(weights)
        try:
            config, inputs = (json.loads((folder / name).read_bytes()) for name in CONFIGS)
            depth = config["num_hidden_layers"]
            with uninitialized():
                self.model = build_network(config, min(layer, depth))
            loaded = self.model.load_state_dict(read_tensors(folder), strict=False)
        except Exception as error:  # each kind of file has its own
            raise InputError(f"{weights}: cannot load wav2vec 2.0: {error!r}") from error
        if not 1 <= layer <= depth:
            raise InputError(f"{weights} has layers 1 to {depth}, and no layer {layer}.")
        require_weights(weights, "wav2vec 2.0", set(loaded.missing_keys))
        if config["do_stable_layer_norm"] and layer < depth:
            self.model.encoder.transformer.layer_norm = torch.nn.Identity()  # it follows the top
        self.size, self.subtract_mean = config["hidden_size"], subtract_mean
        self.standardize = inputs.get("do_normalize", True)
        self.settings = {**config, **inputs, "hop": math.prod(config["conv_stride"])}

    def check_architecture(self, name: str) -> None:
        for key, assumed in ASSUMED.items():
            if (found := self.settings.get(key, assumed)) != assumed:
                raise InputError(
                    f"{name} is not plain wav2vec 2.0: its {key} is {found!r}, not {assumed!r}. "
                    "`type: wav2vec2` takes a model such as facebook/wav2vec2-base. For HuBERT "
                    "or WavLM, use `type: s3prl`."
                )

    def together(self, speech: Tensor) -> Tensor:
        frames = -(-speech.shape[1] // FRONTEND_HOP)
        speech = pad(speech, (0, max(SHORTEST, frames * FRONTEND_HOP) - speech.shape[1]))
        scaled = layer_norm(speech, speech.shape[1:], eps=1e-7) if self.standardize else speech
        found = self.model(scaled)[0].float()  # one frame fewer than we count
        features = torch.cat([found, found[:, -1:]], dim=1)[:, :frames]
        return features - features.mean(1, keepdim=True) if self.subtract_mean else features
