"""From a stored pack to a `Synthesizer`."""

from pathlib import Path

import torch

from espnet_pgpt.frontend.base import uninitialized
from espnet_pgpt.pack.archive import opened
from espnet_pgpt.pack.folder import naming, read_conf, read_tensors
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.utils.config import build
from espnet_pgpt.utils.memory import release_memory
from espnet_pgpt.utils.weights import load_strictly


def load_folder(directory: Path, source: object) -> Synthesizer:
    with naming(source), torch.random.fork_rng([]), uninitialized():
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
