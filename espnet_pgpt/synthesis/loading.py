"""From a stored pack to a `Synthesizer`."""

from pathlib import Path

import torch

from espnet_pgpt.frontend.base import uninitialized
from espnet_pgpt.pack.archive import opened
from espnet_pgpt.pack.folder import naming, read_conf, read_tensors
from espnet_pgpt.pack.migrations import maker_of_voice
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.synthesis.voice import Recording, Voice
from espnet_pgpt.utils.config import build
from espnet_pgpt.utils.memory import release_memory
from espnet_pgpt.utils.randomness import drawing_from
from espnet_pgpt.utils.weights import load_strictly


def load_folder(directory: Path, source: object) -> Synthesizer:
    with naming(source), drawing_from(torch.Generator()), uninitialized():
        synthesizer = build(Synthesizer, read_conf(directory, source))
        release_memory()
        kinds = {name: tensor.dtype for name, tensor in synthesizer.state_dict().items()}
        weights = {k: v.to(kinds.get(k)) for k, v in read_tensors(directory, source).items()}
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
