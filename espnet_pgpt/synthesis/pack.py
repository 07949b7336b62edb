"""The pack: one folder or zip, in ESPnet's layout, with all that synthesis needs."""

import copy
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
from torch import Tensor

from espnet_pgpt.constants import FORMAT_VERSION, check_format
from espnet_pgpt.data.config import build
from espnet_pgpt.data.files import read_yaml, replacing, write_yaml
from espnet_pgpt.data.weights import load_strictly, read_weights
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.text.encoder import train_pieces

CONFIG, WEIGHTS, CARRIER = "config.yaml", "model.pth", "carrier.model"
STARTER = "starter"
"""The name of the pack that ships in the package."""

PREFIX = "tts."
"""Where ESPnet's TTS model holds ours."""


def file_settings(conf: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str, str]]:
    """Yield each setting that may name a file: its section, its key, and its place in a pack."""
    yield conf, "aligner", "pgpt_files/aligner.npz"
    if conf["voice"]:
        yield conf, "voice", "pgpt_files/voice.safetensors"
    if conf["text"]["bpemodel"]:
        yield conf["text"], "bpemodel", "pgpt_files/bpe.model"
    for role, frontend in conf["features"].items():
        if "weights" in frontend:
            yield frontend, "weights", f"pgpt_files/{role}"


def write_folder(directory: Path, conf: dict[str, Any], weights: Mapping[str, Tensor]) -> None:
    """Write a `Synthesizer`'s settings and weights. Local files that they name are copied in."""
    conf = copy.deepcopy(conf)
    for section, key, name in file_settings(conf):
        source, target = Path(section[key]), directory / name
        if source.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(
                    source, target, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True
                )
            else:
                shutil.copyfile(source, target)
            section[key] = name
    with replacing(directory / WEIGHTS) as temporary, temporary.open("wb") as stream:
        torch.save({PREFIX + name: tensor for name, tensor in weights.items()}, stream)
    # ESPnet must turn text into ids, and has no table of text front ends to add ours to.
    # So it gets pieces that spell any text unchanged, and `ParallelGPTTTS` joins them again.
    pieces = train_pieces(["a a"], 261, directory / CARRIER)
    espnet: dict[str, Any] = {
        "use_preprocessor": True,
        "token_type": "bpe",
        "bpemodel": CARRIER,
        "token_list": pieces,
        "odim": 1,  # with no feature extractor, the reference arrives as a waveform
        "model_conf": {},
        **dict.fromkeys(["cleaner", "g2p", "non_linguistic_symbols", "normalize"]),
    }
    tts_conf = {"pgpt_format": FORMAT_VERSION, "carrier": CARRIER, "synthesizer": conf}
    write_yaml(directory / CONFIG, {"tts": "parallel_gpt", "tts_conf": tts_conf} | espnet)
    meta = {"files": {"model_file": WEIGHTS}, "yaml_files": {"train_config": CONFIG}}
    write_yaml(directory / "meta.yaml", meta)


def write_zip(directory: Path, path: Path) -> None:
    """Zip a pack's folder. Folders get entries too, by which ESPnet resolves their paths."""
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for member in sorted(directory.rglob("[!.]*")):
            archive.write(member, member.relative_to(directory))


@contextmanager
def opened(source: str | Path) -> Iterator[Path]:
    """Yield the folder of a pack given as a folder, a zip or a Hub name."""
    path = Path(__file__).parents[1] / STARTER if source == STARTER else Path(source).expanduser()
    if path.is_dir():
        yield path
    elif path.is_file():
        with tempfile.TemporaryDirectory() as directory:
            try:
                with zipfile.ZipFile(path) as archive:
                    archive.extractall(directory)
            except (zipfile.BadZipFile, zlib.error) as error:
                raise InputError(f"{source} is not a whole zip file: {error}.") from error
            yield Path(directory)
    elif is_hub_name(source):
        try:
            snapshot = huggingface_hub.snapshot_download(str(source))
        except (OSError, ValueError) as error:
            reason = str(error).strip().split("\n")[0]
            raise InputError(f"{source} is neither a path here nor on the Hub: {reason}") from error
        yield Path(snapshot)
    else:
        raise InputError(f"{source}: no such folder or zip file.")


def is_hub_name(source: str | Path) -> bool:
    """Tell `owner/name` from a mistyped path, which should not be sent to the Hub."""
    match = isinstance(source, str) and re.fullmatch(r"(\w[\w.-]*)/[\w.-]+(?<!\.zip)", source)
    return bool(match and not Path(match[1]).exists())


def read_folder(directory: Path, source: object) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Return what `write_folder` took. `source` names the pack in messages."""
    config = read_yaml(directory / CONFIG) if (directory / CONFIG).is_file() else {}
    if config.get("tts") != "parallel_gpt":
        raise InputError(f"{source} is not a Parallel GPT pack. A recipe writes one to exp/model.")
    check_format(config["tts_conf"].get("pgpt_format"), source)
    conf = config["tts_conf"]["synthesizer"]
    for section, key, name in file_settings(conf):
        if section[key] == name:
            section[key] = str(directory / name)
    weights = read_weights(directory / WEIGHTS)
    return conf, {name.removeprefix(PREFIX): tensor for name, tensor in weights.items()}


def load(source: str | Path) -> Synthesizer:
    with opened(source) as directory:
        conf, weights = read_folder(directory, source)
        with torch.random.fork_rng([]):  # initialising the weights draws numbers
            synthesizer = build(Synthesizer, conf)
    load_strictly(synthesizer, weights, source)
    return synthesizer
