"""From a stored pack to a `Synthesizer`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from espnet_pgpt.frontend.base import uninitialized
from espnet_pgpt.frontend.deferred import Deferred
from espnet_pgpt.pack.archive import WEIGHTS, is_hub_name, opened
from espnet_pgpt.pack.folder import PREFIX, naming, read_conf
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.utils.config import build
from espnet_pgpt.utils.memory import release_memory
from espnet_pgpt.utils.randomness import drawing_from
from espnet_pgpt.utils.weights import Reader

CPU = torch.device("cpu")


def is_downloaded(frontend: Mapping[str, Any]) -> bool:
    """Weights inside a pack are read at once, as a zip's folder does not last."""
    weights = frontend.get("weights")
    return is_hub_name(weights) if weights else frontend["type"] == "s3prl"


def defer(role: str, frontend: Mapping[str, Any], stored: Mapping[str, Tensor]) -> Deferred | None:
    """The shapes of its projector's weights tell all that the tokenizer must know of a frontend."""
    place = f".{role}_projector."
    shapes = {name.partition(place)[2]: w.shape for name, w in stored.items() if place in name}
    if not shapes or not is_downloaded(frontend):
        return None
    group = 1
    if "project.2.weight" in shapes:  # see `regrouping`
        group = shapes["project.2.weight"][0] // shapes["project.0.weight"][0]
    return Deferred(frontend, shapes["standardizer.mean"][0], group)


def load_folder(
    directory: Path, source: object, precision: str | None = None, device: torch.device = CPU
) -> Synthesizer:
    """Without a `precision`, the models are as they were trained."""
    conf = read_conf(directory, source)
    with naming(source), drawing_from(torch.Generator()), uninitialized():
        features, read = conf["features"], Reader(directory / WEIGHTS, PREFIX, source)
        later = {r: own for r in features if (own := defer(r, features[r], read.stored))}
        conf["features"] = {role: features[role] for role in features if role not in later}
        synthesizer = build(Synthesizer, conf, frontends=later)
        read.attach(synthesizer)
    release_memory()
    if precision is None or device.type != "cpu":
        read(synthesizer)
        synthesizer.to(device)
    if precision is not None:
        synthesizer.set_precision(precision, read)
    return synthesizer


def load(
    source: str | Path, precision: str | None = None, device: torch.device = CPU
) -> Synthesizer:
    with opened(source) as directory:
        return load_folder(directory, source, precision, device)
