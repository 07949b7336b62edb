"""A pack's files, wherever they lie: in a folder, in a zip or on the Hub. It imports no torch."""

import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from espnet_pgpt.constants import check_format
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.weights import CONFIGS, TENSORS
from espnet_pgpt.utils.files import read_yaml, replacing, require_space

META, CONFIG, WEIGHTS, CARRIER, CARD = (
    "meta.yaml",
    "config.yaml",
    "model.pth",
    "carrier.model",
    "README.md",
)
FILES = "pgpt_files"

CARRIER_PATH = f"./{CARRIER}"
"""In a pack from the Hub, ESPnet resolves only the paths that hold a slash."""

STARTER = "starter"
"""The name of the pack that ships in the package."""

MAX_GIGABYTES = 50


def named_files(settings: Any) -> Iterator[str]:
    """Yield the files and folders of `FILES` that a pack's settings name, at any depth."""
    if isinstance(settings, dict):
        for value in settings.values():
            yield from named_files(value)
    elif isinstance(settings, str) and re.fullmatch(rf"{FILES}/\w[\w.-]*", settings):
        yield settings


def members(directory: Path) -> list[Path]:
    """Return the files and folders that the pack reads, and nothing else that lies among them."""
    names = [META, CONFIG, WEIGHTS, CARRIER, CARD, FILES]
    for name in named_files(read_settings(directory, directory)):
        names += name, *(f"{name}/{pattern}" for pattern in (*CONFIGS, *TENSORS))
    return sorted({path for name in names for path in directory.glob(name)})


def write_zip(directory: Path, card: str, path: Path) -> None:
    """Zip a pack's folder. Folders get entries too, by which ESPnet resolves their paths."""
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(CARD, card)
        for member in members(directory):
            if member != directory / CARD:
                archive.write(member, member.relative_to(directory))


def extract(path: Path, directory: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if size > MAX_GIGABYTES * 1e9:
                raise InputError(f"{path} unpacks to over {MAX_GIGABYTES} GB, as no pack does.")
            require_space(directory, size, f"Unpacking {path}")
            archive.extractall(directory)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path} is not a whole zip file: {error}.") from error


def download(name: str) -> Path:
    import huggingface_hub

    try:
        return Path(huggingface_hub.snapshot_download(name))
    except (OSError, ValueError) as error:
        reason = str(error).strip().split("\n")[0]
        raise InputError(f"{name} is neither a path here nor on the Hub: {reason}") from error


@contextmanager
def opened(source: str | Path) -> Iterator[Path]:
    """Yield the folder of a pack given as a folder, a zip or a Hub name."""
    path = Path(__file__).parents[1] / STARTER if source == STARTER else Path(source).expanduser()
    if path.is_dir():
        yield path
    elif path.is_file():
        with tempfile.TemporaryDirectory() as directory:
            extract(path, Path(directory))
            yield Path(directory)
    elif is_hub_name(source):
        yield download(str(source))
    else:
        raise InputError(f"{source}: no such folder or zip file.")


def is_hub_name(source: str | Path) -> bool:
    """Tell `owner/name` from a mistyped path, which should not be sent to the Hub."""
    match = isinstance(source, str) and re.fullmatch(r"(\w[\w.-]*)/[\w.+-]+(?<!\.zip)", source)
    return bool(match and not Path(match[1]).exists())


def read_settings(directory: Path, source: object) -> dict[str, Any]:
    """Return the `Synthesizer`'s settings. `source` names the pack in messages."""
    config = read_yaml(directory / CONFIG) if (directory / CONFIG).is_file() else {}
    if config.get("tts") != "parallel_gpt":
        raise InputError(f"{source} is not a Parallel GPT pack. A recipe writes one to exp/model.")
    check_format((config.get("tts_conf") or {}).get("pgpt_format"), source)
    return config["tts_conf"]["synthesizer"]
