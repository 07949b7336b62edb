"""Taking a pack apart into what each training stage needs to start from it."""

import shutil
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from espnet_pgpt.constants import FORMAT_VERSION
from espnet_pgpt.pack import archive
from espnet_pgpt.pack.folder import read_folder
from espnet_pgpt.utils.files import write_yaml

HIDDEN = shutil.ignore_patterns(".*")
PARTS = ("tokenizer", "vocoder", "ar", "nar")


def training_conf(part: str, conf: dict[str, Any]) -> dict[str, Any]:
    """Return the `model_conf` that fine-tunes a part, from its settings in the pack."""
    if part == "tokenizer":
        return conf | {"stream_steps": 0}  # new tokens would mean nothing to the AR and NAR
    return {"generator": conf} if part == "vocoder" else conf


def training_weights(part: str, weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return a part's weights under their names in training."""
    inner = "generator." if part == "vocoder" else ""  # a pack has no discriminator
    own = (name for name in weights if name.startswith(f"{part}."))
    return {inner + name.removeprefix(f"{part}."): weights[name] for name in own}


def unpack(model: str, output: Path) -> None:
    with archive.opened(model) as directory:
        read_folder(directory, model)  # refuses anything else before it is copied
        shutil.copytree(directory, output / "pack", ignore=HIDDEN, dirs_exist_ok=True)
    conf, weights = read_folder(output / "pack", model)
    write_yaml(output / "features.yaml", conf["features"])
    write_yaml(output / "text.yaml", conf["text"])
    write_yaml(output / "decode.yaml", conf["decoding"])
    # With this beside them, the vocoder's weights can be assembled as if they were a checkpoint.
    kept = {"features": conf["features"], "model_conf": {"generator": conf["vocoder"]}}
    write_yaml(output / "config.yaml", {"pgpt_format": FORMAT_VERSION} | kept)
    shutil.copyfile(conf["aligner"], output / "aligner.npz")
    if (conf["vocoder"] or {}).get("type", "hifigan") != "hifigan":  # no HiFi-GAN can start from it
        torch.save(training_weights("vocoder", weights), output / "frozen_vocoder.pth")
        conf["vocoder"] = None
    for part in PARTS:
        if conf[part] is not None:
            torch.save(training_weights(part, weights), output / f"{part}.pth")
            write_yaml(output / f"{part}.yaml", training_conf(part, conf[part]))
