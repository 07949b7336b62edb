"""Speaking every row of a list."""

import functools
import hashlib
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import soundfile

from espnet_pgpt.constants import VERSION
from espnet_pgpt.data.audio import open_audio, write_audio
from espnet_pgpt.data.lists import Row
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.speaking import BATCH, plan, speak
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.utils.progress import progress
from espnet_pgpt.utils.weights import fingerprint

CUT_OFF = " (cut off)"


def comment_in(path: Path) -> str:
    try:
        with soundfile.SoundFile(path) as file:
            return file.comment
    except soundfile.LibsndfileError:
        return ""


def row_stamp(row: Row, run: object) -> str:
    """Return a digest of all that decides a row's audio."""
    try:
        with open_audio(row.prompt) as file:
            prompt = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{row.prompt}: {error.strerror}.") from error
    return "pgpt " + hashlib.sha256(ascii((run, row.text, prompt)).encode()).hexdigest()[:32]


def protect_recordings(rows: Sequence[Row], directory: Path) -> None:
    recordings = {path.resolve() for row in rows for path in (row.prompt, row.recording) if path}
    for row in rows:
        if row.output(directory).resolve() in recordings:
            raise InputError(f"{row.output(directory)} is one of the list's own recordings.")


def decode(
    model: ParallelGPT, rows: Sequence[Row], directory: Path, seed: int, **decoding: Any
) -> tuple[dict[str, str], list[str]]:
    """Write `<id>.wav` for each row. Return why rows failed, and the ids that were cut off.

    Each file's comment holds its `row_stamp`, so a rerun keeps only what it would make again.
    """
    protect_recordings(rows, directory)
    settings = model.synthesizer.settings(**decoding)
    run = VERSION, fingerprint([model.synthesizer]), model.synthesizer.precision, settings, seed
    voice = functools.lru_cache(maxsize=64)(model.voice)
    failures = {}
    with progress(len(rows), "decode") as bar:
        for batch in itertools.batched(sorted(rows, key=lambda row: len(row.text)), BATCH):
            pending = []
            for row in batch:
                try:
                    stamp = row_stamp(row, run)
                    if not comment_in(row.output(directory)).startswith(stamp):
                        jobs = plan(model.read(row.text), voice(row.prompt), seed)
                        pending.append((row, stamp, jobs))
                except InputError as error:
                    failures[row.id] = str(error)
            spoken = speak(model.synthesizer, [j for *_, own in pending for j in own], settings)
            for row, stamp, jobs in pending:
                speech = Speech.join(itertools.islice(spoken, len(jobs)))
                comment = stamp if speech.ended else stamp + CUT_OFF
                write_audio(row.output(directory), speech.samples, speech.fs, comment)
            bar.update(len(batch))
    cut_off = [row.id for row in rows if comment_in(row.output(directory)).endswith(CUT_OFF)]
    return {row.id: failures[row.id] for row in rows if row.id in failures}, cut_off
