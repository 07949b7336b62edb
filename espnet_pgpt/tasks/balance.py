"""Batches in which a speaker with one clip is not drowned by those with hundreds."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from espnet2.samplers.abs_sampler import AbsSampler

type Batch = tuple[str, ...]


class BalancedSampler(AbsSampler):
    """Redraws ESPnet's `batches`, in their sizes and in their order of lengths.

    An utterance's weight is its speaker's count of them to the power `-balance`. At 0 every
    utterance is as likely as any other, and at 1 every speaker.
    """

    def __init__(
        self, batches: Sequence[Batch], speakers: Mapping[str, object], balance: float
    ) -> None:
        self.keys = [key for batch in batches for key in batch]
        self.ends = np.cumsum([len(batch) for batch in batches])
        counts = Counter(speakers[key] for key in self.keys)
        weights = np.array([counts[speakers[key]] for key in self.keys], float) ** -balance
        self.weights = weights / weights.sum()

    def generate(self, seed: int) -> list[Batch]:
        drawn = np.random.default_rng(seed).choice(len(self.keys), len(self.keys), p=self.weights)
        runs = np.split(np.sort(drawn), self.ends[:-1])
        return [tuple(self.keys[index] for index in run) for run in runs]

    def __iter__(self) -> Iterator[Batch]:
        return iter(self.generate(0))

    def __len__(self) -> int:
        return len(self.ends)
