"""Several corpora's data directories as one."""

import itertools
import math
import random
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from espnet_pgpt.data.audio import duration
from espnet_pgpt.data.locations import file_of
from espnet_pgpt.data.tables import Utterance, by_speaker, file_only, read_data_dir, read_table
from espnet_pgpt.errors import InputError


@dataclass(frozen=True)
class Part:
    """One corpus's folder of sets.

    Attributes:
        hours: The most of its training set to take.
        grade: That of its recordings, unless it has an `utt2grade`.
    """

    name: str
    folder: Path
    hours: float = math.inf
    grade: int = 0

    def locate(self, entry: str) -> Path:
        """A relative path starts here, or else at the recipe that the folder is in."""
        path = file_only(entry)
        near = path.is_absolute() or Path(file_of(path)).exists()
        return path if near else self.folder.resolve().parent / path

    def read(self, name: str) -> Iterator[tuple[Utterance, str]]:
        """Yield a set's utterances and their grades. Ids and speakers begin with our name."""
        table, prefix = self.folder / name / "utt2grade", re.sub(r"\W", "_", self.name)
        grades = read_table(table) if table.exists() else {}
        found = read_data_dir(self.folder / name, self.locate)
        for own in take_hours(found, self.hours) if name == "train" else found:
            renamed = replace(own, id=f"{prefix}_{own.id}", speaker=f"{prefix}_{own.speaker}")
            yield renamed, grades.get(own.id, str(self.grade))


def take_hours(utterances: Iterable[Utterance], hours: float) -> Iterator[Utterance]:
    """Take from each speaker in turn, so that those who said most lose most."""
    if math.isinf(hours):
        yield from utterances
        return
    draw, left = random.Random(0), 3600 * hours
    groups = [draw.sample(group, len(group)) for group in by_speaker(utterances).values()]
    draw.shuffle(groups)
    for utterance in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*groups))):
        if left <= 0:
            return
        with suppress(InputError):  # the audio check lists the file with its reason
            left -= duration(utterance.audio)
        yield utterance
