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
from espnet_pgpt.data.corpora import own
from espnet_pgpt.data.corpora.sets import SETS
from espnet_pgpt.data.locations import file_of
from espnet_pgpt.data.tables import Utterance, by_speaker, file_only, read_data_dir, read_table
from espnet_pgpt.errors import InputError

UNTRANSCRIBED = "<untranscribed>"
"""As any tag in a transcript, it keeps a recording from the aligner and the AR."""


@dataclass(frozen=True)
class Part:
    """One corpus's folder of sets, or of bare recordings with a folder for each speaker.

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

    def find(self, name: str) -> list[Utterance]:
        if any((self.folder / held / "wav.scp").exists() for held in SETS):
            return list(read_data_dir(self.folder / name, self.locate))
        root = self.folder.resolve()
        if not (recordings := list(own.recordings_in(list(own.visible_files(root))))):
            raise InputError(f"{self.folder} holds neither train/wav.scp nor any recording.")
        return [own.utterance(path, root, UNTRANSCRIBED) for path in recordings if name == "train"]

    def read(self, name: str) -> Iterator[tuple[Utterance, str]]:
        """Yield a set's utterances and their grades. Ids and speakers begin with our name."""
        table, prefix = self.folder / name / "utt2grade", re.sub(r"\W", "_", self.name)
        grades = read_table(table) if table.exists() else {}
        for found in take_hours(self.find(name), self.hours if name == "train" else math.inf):
            renamed = replace(found, id=f"{prefix}_{found.id}", speaker=f"{prefix}_{found.speaker}")
            yield renamed, grades.get(found.id, str(self.grade))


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
