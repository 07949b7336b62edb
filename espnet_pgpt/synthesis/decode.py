"""Speaking every row of a list."""

import functools
from collections.abc import Sequence
from pathlib import Path

from espnet_pgpt.data.lists import Row
from espnet_pgpt.data.progress import progress
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.api import ParallelGPT


def decode(
    model: ParallelGPT, rows: Sequence[Row], directory: Path, seed: int
) -> tuple[dict[str, str], list[str]]:
    """Write `<id>.wav` as `say` would. Return why rows failed, and the ids that were cut off."""
    recordings = {path.resolve() for row in rows for path in (row.prompt, row.recording) if path}
    for row in rows:
        if row.output(directory).resolve() in recordings:
            raise InputError(f"{row.output(directory)} is one of the list's own recordings.")
    voice = functools.lru_cache(maxsize=64)(model.voice)
    failures, cut_off = {}, []
    with progress(len(rows), "decode") as bar:
        for row in rows:
            try:
                speech = model.say(row.text, voice(row.prompt), seed)
            except InputError as error:
                failures[row.id] = str(error)
            else:
                speech.save(row.output(directory))
                cut_off += [] if speech.ended else [row.id]
            bar.update()
    return failures, cut_off
