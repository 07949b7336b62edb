"""A pretrained Vocos (arXiv 2306.00814), and the adapter from our mel to the one that it learnt."""

from collections.abc import Mapping
from typing import Any, Self

import torch
from torch import Tensor
from vocos.feature_extractors import MelSpectrogramFeatures
from vocos.heads import ISTFTHead
from vocos.models import VocosBackbone

from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.frontend.weights import find_weights
from espnet_pgpt.utils.config import build
from espnet_pgpt.utils.files import read_yaml
from espnet_pgpt.utils.weights import load_strictly, read_weights

CLASSES = {
    "feature_extractor": "vocos.feature_extractors.MelSpectrogramFeatures",
    "backbone": "vocos.models.VocosBackbone",
    "head": "vocos.heads.ISTFTHead",
}
"""The `class_path` that each section of its config must have. None is ever imported by name."""

type Conf = Mapping[str, Any]


def interpolate(mel: Tensor, places: Tensor) -> Tensor:
    """Read `(steps, n_mels)` between its steps, by the cubic through the four nearest."""
    places = places.clamp(max=len(mel) - 1)
    below = places.floor().long()
    t = (places - below).to(mel)[:, None]
    a, b, c, d = (mel[(below + shift).clamp(0, len(mel) - 1)] for shift in (-1, 0, 1, 2))
    line = b.lerp(c, t)
    return line + t * (t - 1) * ((2 - t) * (a - 2 * b + c) + (1 + t) * (b - 2 * c + d)) / 6


class Vocos(torch.nn.Module):
    """Its three parts, under their published names. Each takes its section's `init_args`."""

    gains: Tensor

    def __init__(
        self, mel: MelSpectrogram, feature_extractor: Conf, backbone: Conf, head: Conf
    ) -> None:
        super().__init__()
        self.feature_extractor = build(MelSpectrogramFeatures, feature_extractor)
        self.backbone, self.head = build(VocosBackbone, backbone), build(ISTFTHead, head)
        own, istft = self.feature_extractor.mel_spec, self.head.istft
        if (istft.hop_length, istft.padding) != (own.hop_length, self.feature_extractor.padding):
            raise InputError("Vocos's head and feature_extractor differ in hop_length or padding.")
        self.check_fit(mel)
        self.mel_hop = mel.hop_length
        self.register_buffer("gains", (self.bank.sum(0) / mel.bank.sum(0)).log(), persistent=False)

    @property
    def bank(self) -> Tensor:
        """Its mel filters `(bins, n_mels)`, which peak at 1 where ours have unit area."""
        return self.feature_extractor.mel_spec.mel_scale.fb

    def check_fit(self, mel: MelSpectrogram) -> None:
        """Refuse a mel that differs from its own by more than band gains and a shorter hop."""
        own = self.feature_extractor.mel_spec
        fs, n_fft = own.sample_rate, own.n_fft
        sizes = mel.fs, mel.n_fft, len(mel.window), mel.n_mels
        if not (
            sizes == (fs, n_fft, n_fft, own.n_mels)
            and mel.hop_length <= own.hop_length
            and (mel.bank / mel.bank.sum(0)).allclose(self.bank / self.bank.sum(0), atol=1e-4)
        ):
            hop = max(n for n in range(1, own.hop_length + 1) if fs // FRAME_RATE % n == 0)
            raise InputError(
                "This Vocos cannot read the model's mel. Train a HiFi-GAN with --vocoder_config "
                "conf/train_vocoder.yaml, or train the model with this line in features.yaml:\n"
                f"  mel: {{fs: {fs}, n_fft: {n_fft}, win_length: {n_fft}, hop_length: {hop}, "
                f"n_mels: {own.n_mels}, scale: htk, floor: 1.0e-5}}"
            )

    def adapt(self, mel: Tensor) -> Tensor:
        """Our log-mel `(steps, n_mels)` to its own, with enough steps for the same samples."""
        hop, centred = self.head.istft.hop_length, self.head.istft.padding == "center"
        steps = -(-len(mel) * self.mel_hop // hop) + centred
        centres = torch.arange(steps, dtype=torch.float64) * hop + (0 if centred else hop / 2)
        return interpolate(mel, centres / self.mel_hop) + self.gains

    def freeze(self) -> None:
        self.eval()

    def vocode(self, mel: Tensor) -> Tensor:
        """`(steps, n_mels)` to `(steps * hop_length,)`, in float32, as it predicts phases."""
        with torch.autocast(mel.device.type, enabled=False):
            speech = self.head(self.backbone(self.adapt(mel.float()).T[None]))[0]
        return speech[: len(mel) * self.mel_hop]

    @classmethod
    def pretrained(
        cls, mel: MelSpectrogram, weights: str, sha256: str | None = None
    ) -> tuple[dict[str, Any], Self]:
        """Return the settings and the model in a folder or a Hub repository of Vocos's layout."""
        config, settings = read_yaml(find_weights(weights, "config.yaml")), {}
        for name, class_path in CLASSES.items():
            section = config.get(name)
            if not isinstance(section, dict) or section.get("class_path") != class_path:
                raise InputError(
                    f"{weights} is not a Vocos that reads a mel, such as "
                    f"charactr/vocos-mel-24khz: the {name} in its config.yaml must be {class_path}."
                )
            settings[name] = section.get("init_args") or {}
        try:
            model = build(cls, settings, mel=mel).eval()
            model.vocode(torch.zeros(2, mel.n_mels))  # its parts fit each other
        except (TypeError, ValueError, RuntimeError, AssertionError, InputError) as error:
            raise InputError(f"{weights}: {error}") from error
        expected, path = model.bank.clone(), find_weights(weights, "pytorch_model.bin", sha256)
        load_strictly(model, read_weights(path), weights)
        if not model.bank.allclose(expected, atol=1e-3):
            raise InputError(f"{weights} was trained on other mel filters than its config gives.")
        return settings, model
