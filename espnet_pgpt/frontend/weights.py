"""Where a frozen model's weights are. It imports no torch, so that recipes check them at once."""

from contextlib import nullcontext, suppress
from pathlib import Path

from espnet_pgpt.errors import InputError

CONFIGS = ("config.json", "preprocessor_config.json")
TENSORS = ("model*.safetensors", "pytorch_model*.bin")
"""The files of a `transformers` model: both configs, and the first kind of weights that it has."""


def find_weights(weights: str, filename: str | None) -> Path:
    """Return the local file `weights`, or `filename` from the Hub repository so named."""
    if Path(weights).is_file():
        return Path(weights)
    if filename is None:
        raise InputError(
            f"{weights}: no such file. Set `weights` to a checkpoint, or to a Hub "
            "repository with the checkpoint's name in `filename`."
        )
    import huggingface_hub
    from huggingface_hub.errors import EntryNotFoundError

    try:
        return Path(huggingface_hub.hf_hub_download(weights, filename))
    except (OSError, ValueError, EntryNotFoundError) as error:
        raise InputError(f"{weights}: cannot download {filename}: {error}") from error


def find_folder(weights: str) -> Path:
    """Return the local folder `weights`, or the `transformers` model so named on the Hub."""
    if Path(weights).is_dir():
        return Path(weights)
    import huggingface_hub

    try:
        for offline in (True, False):  # a cached model is used without asking the Hub
            for pattern in TENSORS:
                with suppress(OSError) if offline else nullcontext():
                    wanted = [*CONFIGS, pattern]
                    folder = huggingface_hub.snapshot_download(
                        weights, allow_patterns=wanted, local_files_only=offline
                    )
                    if all(any(Path(folder).glob(name)) for name in wanted):
                        return Path(folder)
    except (OSError, ValueError) as error:
        raise InputError(f"{weights} is no folder, and cannot be downloaded: {error}") from error
    raise InputError(f"{weights} lacks a `transformers` model's weights or configs.")
