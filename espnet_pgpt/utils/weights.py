"""Reading weights: no code runs, and nothing is left random."""

import hashlib
import pickle
from collections.abc import Iterable, Mapping
from pathlib import Path

import torch
from torch import Tensor

from espnet_pgpt.errors import InputError


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file.") from error
    except (OSError, EOFError, LookupError, RuntimeError, pickle.UnpicklingError) as error:
        raise InputError(f"{path} is damaged, or holds more than weights.") from error


def load_strictly(
    model: torch.nn.Module, weights: Mapping[str, Tensor], source: object, assign: bool = False
) -> None:
    try:
        model.load_state_dict(weights, assign=assign)
    except RuntimeError as error:
        raise InputError(f"The weights of {source} do not fit its config: {error}"[:600]) from error


def fingerprint(modules: Iterable[torch.nn.Module]) -> str:
    """Return a digest that changes with any of the modules' weights."""
    digest = hashlib.sha256()
    for module in modules:
        for tensor in module.state_dict().values():
            digest.update(tensor.cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
