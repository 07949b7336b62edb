"""Speaking every row of a list."""

import functools
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from espnet_pgpt.constants import VERSION
from espnet_pgpt.data.lists import Row
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.narration import Cue, cue, perform
from espnet_pgpt.synthesis.outputs import read_stamp, save_speech
from espnet_pgpt.synthesis.row_folder import CUT_OFF, row_folder, row_stamp
from espnet_pgpt.synthesis.speaking import BATCH
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.utils.progress import progress
from espnet_pgpt.utils.threads import side_by_side
from espnet_pgpt.utils.weights import fingerprint


def decode(
    model: ParallelGPT, rows: Sequence[Row], directory: Path, seed: int, **decoding: Any
) -> tuple[dict[str, str], list[str]]:
    """Write `<id>.wav` for each row. Return why rows failed, and the ids that were cut off.

    Each file's comment holds its `row_stamp`, so a rerun keeps only what it would make again.
    """
    settings = model.synthesizer.settings(**decoding)
    run = VERSION, fingerprint([model.synthesizer]), model.synthesizer.precision, settings, seed
    voice = functools.lru_cache(maxsize=64)(model.voice)
    failures: dict[str, str] = {}

    def prepare(row: Row) -> tuple[Row, str, list[Cue]] | None:
        try:
            if folder.keep(row.output(directory), stamp := row_stamp(row, run)):
                return None
            passages, own = model.read(row.text), voice(row.prompt)
            return row, stamp, cue(model.synthesizer, passages, {None: own}, seed, settings)
        except InputError as error:
            failures[row.id] = str(error)
            return None

    cores = model.synthesizer.cores
    with row_folder(rows, directory) as folder, progress(len(rows), "decode") as bar:
        for batch in itertools.batched(sorted(rows, key=lambda row: len(row.text)), BATCH):
            pending = list(filter(None, side_by_side(prepare, batch, cores)))
            spoken = perform(model.synthesizer, [job for *_, jobs in pending for job in jobs])
            for row, stamp, jobs in pending:
                speech = Speech.join(itertools.islice(spoken, len(jobs)))
                comment = stamp if speech.ended else stamp + CUT_OFF
                save_speech(folder.place(row.output(directory)), speech.samples, speech.fs, comment)
            bar.update(len(batch))
    cut_off = [row.id for row in rows if read_stamp(row.output(directory)).endswith(CUT_OFF)]
    return {row.id: failures[row.id] for row in rows if row.id in failures}, cut_off
