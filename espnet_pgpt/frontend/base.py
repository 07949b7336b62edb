"""What a frozen frontend is, and where its weights come from."""

from pathlib import Path

import huggingface_hub
import torch
from huggingface_hub.errors import EntryNotFoundError

from espnet_pgpt.errors import InputError


class Frontend(torch.nn.Module):
    """Maps one 16 kHz utterance `(samples,)` of whole frames to `(rows, size)`.

    `rows` is the number of frames, rounded up to a multiple of `group`. Where
    `group` is above 1, each run of that many rows describes as many frames jointly.
    """

    size: int
    group: int = 1


def find_weights(weights: str, filename: str | None) -> Path:
    """Return the local file `weights`, or `filename` from the Hub repository so named."""
    if Path(weights).is_file():
        return Path(weights)
    if filename is None:
        raise InputError(
            f"{weights}: no such file. Set `weights` to a checkpoint, or to a Hub "
            "repository with the checkpoint's name in `filename`."
        )
    try:
        return Path(huggingface_hub.hf_hub_download(weights, filename))
    except (OSError, ValueError, EntryNotFoundError) as error:
        raise InputError(f"{weights}: cannot download {filename}: {error}") from error


def require_weights(source: str | Path, model: str, missing: set[str]) -> None:
    """Refuse a checkpoint that would leave part of a model random."""
    if missing:
        raise InputError(
            f"{source} is not a whole {model} checkpoint: {len(missing)} weights "
            f"are missing, such as {min(missing)}."
        )
