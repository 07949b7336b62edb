"""Reading weights: no code runs, and nothing is left random."""

import hashlib
import pickle
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor

from espnet_pgpt.errors import InputError

WINDOW_BYTES = 96_000_000
"""How much a `Reader` takes from one mapping of its file. Those pages count as memory in use."""

type Read = Callable[[torch.nn.Module], None]
"""Makes sure that a module has its weights."""


def in_memory(module: torch.nn.Module) -> None:
    """The `Read` of a model that is loaded already."""


def read_weights(path: Path, mapped: bool = False) -> dict[str, Tensor]:
    """`mapped` tensors are read from the file as they are used."""
    try:
        return torch.load(path, map_location="cpu", weights_only=True, mmap=mapped)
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


class Reader:
    """A `Read` for the modules of a model whose weights are in a file, each behind `prefix`.

    Until a weight is read it takes no memory, so each module can be narrowed before the next is
    read. What is read is a copy: the file is free to change afterwards.
    """

    def __init__(self, path: Path, prefix: str, source: object) -> None:
        self.path, self.prefix, self.source, self.version = path, prefix, source, version_of(path)
        self.unread: dict[Tensor, str] = {}
        self.map_file()

    def map_file(self) -> None:
        stored = read_weights(self.path, mapped=True)
        self.stored = {name.removeprefix(self.prefix): tensor for name, tensor in stored.items()}
        self.touched = 0

    def attach(self, model: torch.nn.Module) -> None:
        """Check that the file fits `model`, all of whose weights are then unread."""
        kinds = {name: tensor.dtype for name, tensor in model.state_dict().items()}
        blanks = {k: torch.empty_like(v, dtype=kinds.get(k)) for k, v in self.stored.items()}
        load_strictly(model, blanks, self.source, assign=True)
        self.unread = {tensor: name for name, tensor in model.state_dict(keep_vars=True).items()}

    @torch.no_grad()
    def __call__(self, module: torch.nn.Module) -> None:
        for tensor in module.state_dict(keep_vars=True).values():
            if name := self.unread.pop(tensor, None):
                if self.touched > WINDOW_BYTES:
                    self.map_file()
                if version_of(self.path) != self.version:
                    raise InputError(f"{self.source} changed while it was loading. Try again.")
                self.touched += tensor.copy_(self.stored[name]).nbytes


def version_of(path: Path) -> tuple[int, ...] | None:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def fingerprint(modules: Iterable[torch.nn.Module]) -> str:
    """Return a digest that changes with any of the modules' weights."""
    digest = hashlib.sha256()
    for module in modules:
        for tensor in module.state_dict().values():
            digest.update(tensor.cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
