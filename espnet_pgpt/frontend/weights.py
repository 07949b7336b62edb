"""Where a frozen model's weights are. It imports no torch, so that recipes check them at once."""

from contextlib import nullcontext, suppress
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.utils import ownership

CONFIGS = ("config.json", "preprocessor_config.json")
TENSORS = ("model*.safetensors", "pytorch_model*.bin")
"""The files of a `transformers` model: both configs, and the first kind of weights that it has."""


def find_weights(weights: str, filename: str | None, sha256: str | None = None) -> Path:
    """Return the local file `weights`, or `filename` from the folder or Hub repository so named."""
    path = Path(weights)
    if filename is not None and not path.is_file():
        path = path / filename if path.is_dir() else download(weights, filename)
    if not path.is_file():
        raise InputError(
            f"{path}: no such file. Set `weights` to a checkpoint, or to a folder or a Hub "
            "repository with the checkpoint's name in `filename`."
        )
    if sha256 is not None:
        check_digest(path, sha256)
    return path


def download(repository: str, filename: str) -> Path:
    """A cached file is used without asking the Hub, which a cluster's nodes may not reach."""
    import huggingface_hub
    from huggingface_hub.errors import EntryNotFoundError

    try:
        cached = huggingface_hub.try_to_load_from_cache(repository, filename)
        if isinstance(cached, str):
            return Path(cached)
        return Path(huggingface_hub.hf_hub_download(repository, filename))
    except (OSError, ValueError, EntryNotFoundError) as error:
        raise InputError(f"{repository}: cannot download {filename}: {error}") from error


def check_digest(path: Path, sha256: str) -> None:
    if (found := ownership.sha256(path)) != sha256.lower():
        raise InputError(
            f"{path.resolve()} has the SHA-256 {found}, and the config asks for {sha256}. "
            "If its download was damaged, delete it and run again. If you mean to use another "
            "checkpoint, change or remove `sha256`."
        )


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


def fetch_whisper(name: str) -> None:
    """Download what `transformers` reads of it, without the seconds that importing that takes."""
    if Path(name).is_dir():
        return
    import huggingface_hub

    try:
        for tensors in (["model.safetensors", "model-*.safetensors"], ["pytorch_model*.bin"]):
            wanted = ["*.json", "*.txt", *tensors]
            folder = Path(huggingface_hub.snapshot_download(name, allow_patterns=wanted))
            if any(any(folder.glob(pattern)) for pattern in tensors):
                return
    except (OSError, ValueError) as error:
        raise InputError(f"{name} is no folder, and cannot be downloaded: {error}") from error
    raise InputError(f"{name} lacks a `transformers` model's weights.")
