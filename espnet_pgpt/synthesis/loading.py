"""From a stored pack to a `Synthesizer`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from espnet_pgpt.frontend.base import uninitialized
from espnet_pgpt.frontend.deferred import Deferred
from espnet_pgpt.pack.archive import is_hub_name, opened
from espnet_pgpt.pack.folder import naming, read_folder
from espnet_pgpt.pack.migrations import maker_of_voice
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.synthesis.voice import Recording, Voice
from espnet_pgpt.utils.config import build
from espnet_pgpt.utils.memory import release_memory
from espnet_pgpt.utils.randomness import drawing_from
from espnet_pgpt.utils.weights import load_strictly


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


def load_folder(directory: Path, source: object) -> Synthesizer:
    conf, stored = read_folder(directory, source)
    with naming(source), drawing_from(torch.Generator()), uninitialized():
        features = conf["features"]
        later = {role: own for role in features if (own := defer(role, features[role], stored))}
        conf["features"] = {role: features[role] for role in features if role not in later}
        synthesizer = build(Synthesizer, conf, frontends=later)
        release_memory()
        kinds = {name: tensor.dtype for name, tensor in synthesizer.state_dict().items()}
        weights = {k: v.to(kinds.get(k)) for k, v in stored.items()}
    # The model takes these tensors as its own, so that none is in memory twice.
    load_strictly(synthesizer, weights, source, assign=True)
    return synthesizer


def load(source: str | Path) -> Synthesizer:
    with opened(source) as directory:
        return load_folder(directory, source)


def recover_recording(voice: Voice) -> Recording:
    """Decode the tokens of a voice that holds no audio, by the model that made it."""
    model = load(maker_of_voice(voice.space or ""))
    voice = voice.to(model.device)
    speech = model.render(voice.tokens, voice, model.settings(calibration=1.0), model.generator(0))
    return Recording.of(speech, model.fs)
