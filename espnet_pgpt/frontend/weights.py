"""Where a frozen model's weights are. It imports no torch, so that recipes check them at once."""

from pathlib import Path

from espnet_pgpt.errors import InputError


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
