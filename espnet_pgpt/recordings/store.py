"""`.transcripts`, which keeps what was found in each recording under a digest of its bytes."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from espnet_pgpt.data.pauses import FRAME, Span
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import replacing
from espnet_pgpt.utils.ownership import sha256

STORE, VERSION = Path(".transcripts"), 1


class Stretch(NamedTuple):
    """Part of a recording, whatever that is called."""

    digest: str
    span: Span

    @classmethod
    def named(cls, name: str) -> Self:
        """Read a name that ends in two times, as a clip's id and its key do."""
        digest, *times = name.rsplit("-", 2)
        return cls(digest, Span(*(round(int(time) / 1000 / FRAME) for time in times)))

    def __str__(self) -> str:
        return "-".join([self.digest, *(f"{round(1000 * FRAME * n):08d}" for n in self.span)])


def digest_of(audio: Path) -> str:
    return sha256(f'"sha256:{sha256(audio)[:20]}"'.encode())[:20]


def load(path: Path) -> dict[str, NDArray]:
    with np.load(path) as kept:
        if kept["version"] > VERSION:
            raise InputError(f"{path} is from a later release. Upgrade espnet_pgpt.")
        return {name: kept[name] for name in kept if name != "version"}


def stored(path: Path, make: Callable[[], Mapping[str, NDArray]]) -> dict[str, NDArray]:
    """Return the arrays at `path`, which are made first if it does not exist."""
    if not path.exists():
        arrays = make()
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez(file, allow_pickle=False, version=VERSION, **arrays)
    return load(path)
