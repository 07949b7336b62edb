"""The pack: one folder or zip, in ESPnet's layout, with all that synthesis needs."""

import copy
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from espnet_pgpt.choices import packages
from espnet_pgpt.constants import FORMAT_VERSION
from espnet_pgpt.errors import InputError
from espnet_pgpt.pack.archive import (
    CARRIER,
    CARRIER_PATH,
    CONFIG,
    FILES,
    META,
    WEIGHTS,
    read_settings,
)
from espnet_pgpt.pack.frozen import copy_needed
from espnet_pgpt.text.encoder import train_pieces
from espnet_pgpt.utils.files import replacing, write_yaml
from espnet_pgpt.utils.weights import read_weights

PREFIX = "tts."
"""Where ESPnet's TTS model holds ours."""


def file_settings(conf: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str, str]]:
    """Yield each setting that may name a file: its section, its key, and its place in a pack."""
    yield conf, "aligner", f"{FILES}/aligner.npz"
    if conf["voice"]:
        yield conf, "voice", f"{FILES}/voice.safetensors"
    if conf["text"]["bpemodel"]:
        yield conf["text"], "bpemodel", f"{FILES}/bpe.model"
    for role, frontend in conf["features"].items():
        if "weights" in frontend:
            yield frontend, "weights", f"{FILES}/{role}"


def write_folder(directory: Path, conf: dict[str, Any], weights: Mapping[str, Tensor]) -> None:
    """Write a `Synthesizer`'s settings and weights. Local files that they name are copied in."""
    conf = copy.deepcopy(conf) | {"packages": packages(conf)}
    for section, key, name in file_settings(conf):
        if Path(section[key]).exists():
            (directory / FILES).mkdir(parents=True, exist_ok=True)
            if key == "weights":
                copy_needed(section, directory / name)
                for setting in ("filename", "sha256"):  # they describe the original
                    section.pop(setting, None)
            else:
                shutil.copyfile(section[key], directory / name)
            section[key] = name
    with replacing(directory / WEIGHTS) as temporary, temporary.open("wb") as stream:
        torch.save({PREFIX + name: tensor for name, tensor in weights.items()}, stream)
    # ESPnet must turn text into ids, and has no table of text front ends to add ours to.
    # So it gets pieces that spell any text unchanged, and `ParallelGPTTTS` joins them again.
    pieces = train_pieces(["a a"], 261, directory / CARRIER)
    espnet: dict[str, Any] = {
        "use_preprocessor": True,
        "token_type": "bpe",
        "bpemodel": CARRIER_PATH,
        "token_list": pieces,
        "odim": 1,  # with no feature extractor, the reference arrives as a waveform
        "model_conf": {},
        **dict.fromkeys(["cleaner", "g2p", "non_linguistic_symbols", "normalize"]),
    }
    tts_conf = {"pgpt_format": FORMAT_VERSION, "carrier": CARRIER_PATH, "synthesizer": conf}
    write_yaml(directory / CONFIG, {"tts": "parallel_gpt", "tts_conf": tts_conf} | espnet)
    meta = {"files": {"model_file": WEIGHTS}, "yaml_files": {"train_config": CONFIG}}
    write_yaml(directory / META, meta)


def read_conf(directory: Path, source: object) -> dict[str, Any]:
    """Return the settings, with the paths of the pack's files. `source` names it in messages."""
    with naming(source):
        conf = read_settings(directory, source)
        for section, key, name in file_settings(conf):
            if section[key] == name:
                section[key] = str(directory / name)
    return conf


def read_folder(directory: Path, source: object) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Return what `write_folder` took."""
    conf = read_conf(directory, source)
    with naming(source):
        weights = read_weights(directory / WEIGHTS)
        return conf, {name.removeprefix(PREFIX): tensor for name, tensor in weights.items()}


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Name the pack for whatever is wrong in it, where a library would name a temporary file."""
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError) and str(source) in str(error):
            raise
        reason = error if isinstance(error, InputError) else f"It is damaged: {error!r}"
        raise InputError(f"Cannot load {source}. {reason}") from error
