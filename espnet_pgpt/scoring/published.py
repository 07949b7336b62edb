"""Figures that others have published, to stand beside those that were measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from espnet_pgpt.utils.config import build
from espnet_pgpt.utils.files import read_yaml

type Figure = Literal["wer", "cer", "sim", "distill_mos", "dnsmos", "utmos", "mos", "smos"]


@dataclass(frozen=True)
class Published:
    """The YAML file of `pgpt score --published`.

    Attributes:
        source: Where they were published.
        systems: Each system's figures, `wer` and `cer` in percent.
        notes: How far they compare with ours.
    """

    source: str
    systems: Mapping[str, Mapping[Figure, float]]
    notes: Sequence[str] = ()


def read_published(path: Path) -> Published:
    return build(Published, read_yaml(path), str(path))
