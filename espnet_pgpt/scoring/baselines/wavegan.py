"""HiFi-GANs that `parallel_wavegan` trained, in ESPnet's generator, which has the same layers.

That package does not build with today's tools, and imports what SciPy has dropped.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from espnet2.gan_tts.hifigan import HiFiGANGenerator
from torch import Tensor

from espnet_pgpt.errors import InputError
from espnet_pgpt.scoring.metrics import require
from espnet_pgpt.utils.downloads import fetch_folder
from espnet_pgpt.utils.files import read_yaml
from espnet_pgpt.utils.weights import load_strictly, read_weights

URLS = {
    "parallel_wavegan/libritts_hifigan.v1": (
        "https://drive.google.com/uc?id=1_TVFIvVtMn-Z4NiQrtrS20uSJOvBsnu1"
    ),
}
CHECKPOINT = "checkpoint*.pkl"

MEL_NAMES = {
    "fs": "sampling_rate",
    "n_fft": "fft_size",
    "n_shift": "hop_size",
    "n_mels": "num_mels",
    "fmin": "fmin",
    "fmax": "fmax",
}
"""ESPnet's name for each setting of the mel, and `parallel_wavegan`'s."""


def read_statistics(folder: Path, config: Mapping[str, Any]) -> Tensor:
    """Return the mean and the deviation of the mels that it trained on, as `(2, n_mels)`."""
    path = folder / ("stats.h5" if config["format"] == "hdf5" else "stats.npy")
    if not path.is_file():
        raise InputError(f"{path}: no such file. The vocoder needs it to normalize its input.")
    if path.suffix == ".npy":
        return torch.tensor(np.load(path)).float()
    with require("h5py").File(path) as file:
        return torch.tensor(np.stack([file["mean"], file["scale"]])).float()


class WaveGANHiFiGAN(torch.nn.Module):
    """Takes the place of `Text2Speech.vocoder`."""

    statistics: Tensor

    def __init__(self, checkpoint: Path, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.config, self.fs = config, config["sampling_rate"]
        # The published configs have `kernal` in one name.
        sizes = {k.replace("kernal", "kernel"): v for k, v in config["generator_params"].items()}
        self.generator = HiFiGANGenerator(**sizes)
        stored: dict[str, Any] = read_weights(checkpoint)
        load_strictly(self.generator, stored["model"]["generator"], checkpoint)
        self.generator.remove_weight_norm()
        self.register_buffer("statistics", read_statistics(checkpoint.parent, config))

    def check_mel(self, mel: Mapping[str, Any]) -> None:
        """Refuse a model whose mel, as ESPnet describes it, is not the vocoder's."""
        for name, own in MEL_NAMES.items():
            unset = {"fmin": 0, "fmax": self.fs / 2}.get(name)
            if (made := mel.get(name) or unset) != (taken := self.config[own] or unset):
                raise InputError(f"Its mel has {name} {made}, and the vocoder's has {taken}.")

    def forward(self, mel: Tensor) -> Tensor:
        """From `(steps, n_mels)` to samples."""
        mean, deviation = self.statistics
        return self.generator.inference((mel - mean) / deviation).flatten()


def take_hifigan(options: dict[str, Any]) -> WaveGANHiFiGAN | None:
    """If `Text2Speech`'s options name such a vocoder, take them out and return it."""
    if (tag := options.get("vocoder_tag")) in URLS:
        folder = fetch_folder(URLS[tag], CHECKPOINT, Path("downloads", Path(tag).name))
        checkpoint = min(folder.glob(CHECKPOINT), default=folder / CHECKPOINT)
    elif options.get("vocoder_file"):
        checkpoint = Path(options["vocoder_file"])
    else:
        return None
    config = read_yaml(Path(options.get("vocoder_config") or checkpoint.with_name("config.yml")))
    if config.get("generator_type") != "HiFiGANGenerator":
        return None
    for name in ("vocoder_tag", "vocoder_file", "vocoder_config"):
        options.pop(name, None)
    return WaveGANHiFiGAN(checkpoint, config)
