"""Training on a corpus whose lists are too long to hold, one split of them at a time."""

import random
from collections.abc import Callable, Iterator
from typing import Any

from espnet2.iterators.abs_iter_factory import AbsIterFactory
from espnet2.iterators.sequence_iter_factory import SequenceIterFactory

VISITS = 4
"""How many splits an epoch draws on."""


class SplitIterFactory(AbsIterFactory):
    """Visits the splits in turn, and takes up each where its last visit left off.

    ESPnet's own factory loads every split in every epoch, which for Emilia would take about
    as long as the epoch. `load` gives the factory of one split for so many steps a visit.
    """

    def __init__(
        self,
        load: Callable[[int, int | None], SequenceIterFactory],
        splits: int,
        steps: int | None,
        seed: int,
    ) -> None:
        self.load, self.order = load, random.Random(seed).sample(range(splits), splits)
        self.steps = steps
        self.visits = (
            splits if steps is None else max(n for n in range(1, VISITS + 1) if steps % n == 0)
        )

    def batches_per_pass(self) -> int:
        return len(self.load(self.order[0], None).sampler) * len(self.order)

    def build_iter(self, epoch: int, shuffle: bool | None = None) -> Iterator[Any]:
        for visit in range((epoch - 1) * self.visits, epoch * self.visits):
            turn, place = divmod(visit, len(self.order))
            factory = self.load(self.order[place], self.steps and self.steps // self.visits)
            factory.seed += 1000 * place  # or all splits would go through the same lengths
            yield from factory.build_iter(turn + 1, shuffle)
            del factory
