"""A pretrained vocoder, by its config."""

from typing import Any, Literal

from torch import nn

from espnet_pgpt.frontend.mel import MelSpectrogram


def load_pretrained(
    mel: MelSpectrogram, type: Literal["vocos"], weights: str, sha256: str | None = None
) -> tuple[dict[str, Any], nn.Module]:
    """Take a config such as `conf/vocos.yaml`. Return a pack's `vocoder` section, and the model."""
    from espnet_pgpt.vocoder.vocos import Vocos

    settings, model = Vocos.pretrained(mel, weights, sha256)
    return {"type": type} | settings, model
