"""A pack's copy of a frozen model, without the paths and optimizer state of its own training."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from espnet_pgpt.frontend.weights import CONFIGS, TENSORS, find_weights
from espnet_pgpt.utils.files import write_text
from espnet_pgpt.utils.weights import read_weights

READ = ("cfg", "model", "task_cfg", "model_cfg", "model_weight", "dictionaries_symbols")
"""What is read of BEATs' and S3PRL's checkpoints."""


def copy_needed(frontend: Mapping[str, Any], target: Path) -> None:
    """Copy what a frontend's section of `features.yaml` names on this machine."""
    if frontend["type"] == "wav2vec2":
        copy_transformers(Path(frontend["weights"]), target)
        return
    source = find_weights(frontend["weights"], frontend.get("filename"))
    if frontend["type"] in ("beats", "s3prl"):
        copy_checkpoint(source, target)
    else:
        shutil.copyfile(source, target)


def copy_transformers(source: Path, target: Path) -> None:
    for name in CONFIGS:
        config = json.loads((source / name).read_bytes())
        config.pop("_name_or_path", None)
        write_text(target / name, json.dumps(config, indent=2))
    for path in next(filter(None, (list(source.glob(pattern)) for pattern in TENSORS))):
        shutil.copyfile(path, target / path.name)


def copy_checkpoint(source: Path, target: Path) -> None:
    stored: dict[str, Any] = {k: v for k, v in read_weights(source).items() if k in READ}
    for settings in (part for name, part in stored.items() if name.endswith("cfg")):
        settings |= {k: "" for k, v in settings.items() if isinstance(v, str) and "/" in v}
    with target.open("wb") as stream:
        torch.save(stored, stream)
