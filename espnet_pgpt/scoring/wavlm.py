"""The speaker model of the Seed-TTS protocol: WavLM Large under an ECAPA-TDNN.

The backbone is S3PRL's. No library has the head in this layout, so it is read straight from the
checkpoint's tensors.
"""

from pathlib import Path

import torch
from s3prl.upstream.wavlm.WavLM import WavLM, WavLMConfig
from torch import Tensor
from torch.nn.functional import batch_norm, conv1d, instance_norm, layer_norm, linear

from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.weights import load_strictly, read_weights

BACKBONE = "feature_extract.model."
LARGE = {
    "extractor_mode": "layer_norm",
    "encoder_layers": 24,
    "encoder_embed_dim": 1024,
    "encoder_ffn_embed_dim": 4096,
    "encoder_attention_heads": 16,
    "layer_norm_first": True,
    "relative_position_embedding": True,
    "max_distance": 800,
    "gru_rel_pos": True,
}
SCALES = 8


class WavLMEcapa:
    def __init__(self, path: Path, device: torch.device) -> None:
        stored: dict = read_weights(path).get("model", {})  # type: ignore[assignment]
        if "feature_weight" not in stored:
            raise InputError(f"{path} is not UniSpeech's wavlm_large_finetune.pth.")
        own = {k.removeprefix(BACKBONE): v for k, v in stored.items() if k.startswith(BACKBONE)}
        self.backbone = WavLM(WavLMConfig(LARGE)).eval().to(device)
        load_strictly(self.backbone, own, path)
        self.head = {k: v.to(device) for k, v in stored.items() if not k.startswith(BACKBONE)}

    def affine(self, name: str) -> tuple[Tensor, Tensor]:
        return self.head[f"{name}.weight"], self.head[f"{name}.bias"]

    def normalize(self, x: Tensor, name: str) -> Tensor:
        moments = self.head[f"{name}.running_mean"], self.head[f"{name}.running_var"]
        return batch_norm(x, *moments, *self.affine(name))

    def unit(self, x: Tensor, name: str, dilation: int = 1) -> Tensor:
        """A convolution, a ReLU and a batch norm. `name` has `{}` where theirs differ."""
        x = conv1d(x, *self.affine(name.format("conv")), padding="same", dilation=dilation)
        return self.normalize(x.relu(), name.format("bn"))

    def block(self, x: Tensor, number: int) -> Tensor:
        """One SE-Res2Block, whose number is also its dilation."""
        name = f"layer{number}"
        parts = list(self.unit(x, f"{name}.Conv1dReluBn1.{{}}").chunk(SCALES, dim=1))
        for n in range(SCALES - 1):
            summed = parts[n] + parts[n - 1] if n else parts[n]
            parts[n] = self.unit(summed, f"{name}.Res2Conv1dReluBn.{{}}s.{n}", number)
        mixed = self.unit(torch.cat(parts, dim=1), f"{name}.Conv1dReluBn2.{{}}")
        squeezed = linear(mixed.mean(2), *self.affine(f"{name}.SE_Connect.linear1")).relu()
        gate = linear(squeezed, *self.affine(f"{name}.SE_Connect.linear2")).sigmoid()
        return x + mixed * gate[..., None]

    def hidden_states(self, speech: Tensor) -> Tensor:
        """Return each layer's input and the encoder's output, `(states, 1, frames, width)`."""
        states: list[Tensor] = []
        hooks = [
            layer.register_forward_pre_hook(
                lambda _, given: states.append(given[0].transpose(0, 1))
            )
            for layer in self.backbone.encoder.layers
        ]
        last = self.backbone.extract_features(layer_norm(speech, speech.shape)[None])[0]
        for hook in hooks:
            hook.remove()
        return torch.stack([*states, last])

    @torch.no_grad()
    def __call__(self, speech: Tensor) -> Tensor:
        """`(samples,)` at 16 kHz to `(256,)`."""
        shares = self.head["feature_weight"].softmax(0)
        states = self.hidden_states(speech.to(shares.device))
        frames = self.unit(instance_norm(torch.tensordot(shares, states, 1).mT), "layer1.{}")
        blocks = [frames := self.block(frames, number) for number in (2, 3, 4)]
        frames = conv1d(torch.cat(blocks, dim=1), *self.affine("conv")).relu()
        scores = conv1d(frames, *self.affine("pooling.linear1")).tanh()
        attention = conv1d(scores, *self.affine("pooling.linear2")).softmax(2)
        mean = (attention * frames).sum(2)
        deviation = ((attention * frames.square()).sum(2) - mean.square()).clamp(min=1e-9).sqrt()
        pooled = self.normalize(torch.cat([mean, deviation], dim=1), "bn")
        return linear(pooled, *self.affine("linear"))[0]
