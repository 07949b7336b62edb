"""Batches in which a rare group, such as a speaker with one clip, is not drowned by the rest."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from espnet2.samplers.abs_sampler import AbsSampler

from espnet_pgpt.data.tables import read_table

type Batch = tuple[str, ...]


def table_of(iter_options: Any, name: str) -> dict[str, str]:
    """Return the table that ESPnet's loader reads as `name`, or an empty one."""
    paths = [path for path, own, _ in iter_options.data_path_and_name_and_type if own == name]
    return read_table(Path(paths[0])) if paths else {}


class BalancedSampler(AbsSampler):
    """Redraws ESPnet's `batches`, in their sizes and in their order of lengths.

    An utterance's weight is its size, by default 1, times its group's to the power `-balance`.
    At 1 every group is as likely as any other. Any of its `factors` then multiplies that.
    """

    def __init__(
        self,
        batches: Sequence[Batch],
        groups: Mapping[str, object],
        balance: float,
        sizes: Mapping[str, int] | None = None,
        factors: Mapping[str, float] | None = None,
    ) -> None:
        self.keys = [key for batch in batches for key in batch]
        self.ends = np.cumsum([len(batch) for batch in batches])
        own = np.array([sizes[key] if sizes else 1 for key in self.keys], float)
        members = np.unique([str(groups[key]) for key in self.keys], return_inverse=True)[1]
        weights = own * np.bincount(members, own)[members] ** -balance
        weights *= [(factors or {}).get(key, 1) for key in self.keys]
        self.weights = weights / weights.sum()

    def generate(self, seed: int) -> list[Batch]:
        drawn = np.random.default_rng(seed).choice(len(self.keys), len(self.keys), p=self.weights)
        runs = np.split(np.sort(drawn), self.ends[:-1])
        return [tuple(self.keys[index] for index in run) for run in runs]

    def __iter__(self) -> Iterator[Batch]:
        return iter(self.generate(0))

    def __len__(self) -> int:
        return len(self.ends)
