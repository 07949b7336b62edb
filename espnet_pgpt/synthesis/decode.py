"""Speaking every row of a list."""

import functools
import hashlib
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import soundfile

from espnet_pgpt.constants import VERSION
from espnet_pgpt.data.audio import Samples, open_audio
from espnet_pgpt.data.lists import Row
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.narration import cue, perform
from espnet_pgpt.synthesis.outputs import check_replaceable, save_speech, set_aside
from espnet_pgpt.synthesis.speaking import BATCH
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


def is_unsealed(path: Path) -> bool:
    """Tell a row's file from release 0.2.0, which has a stamp and no checksum."""
    stamped = re.fullmatch(rf"pgpt [0-9a-f]{{32}}({re.escape(CUT_OFF)})?", comment_in(path))
    return bool(stamped) and not path.is_symlink()


def check_outputs(rows: Sequence[Row], directory: Path) -> None:
    """Refuse a folder in which a row's file is the user's, or is an input of the list."""
    recordings = {path.resolve() for row in rows for path in (row.prompt, row.recording) if path}
    outputs = [row.output(directory) for row in rows]
    for path in outputs:
        if path.resolve() in recordings:
            raise InputError(f"{path} is one of the list's own recordings. Choose another output.")
    check_replaceable(itertools.filterfalse(is_unsealed, outputs))


def is_current(row: Row, directory: Path, stamp: str) -> bool:
    return comment_in(row.output(directory)).startswith(stamp)


def save_row(row: Row, directory: Path, samples: Samples, fs: int, comment: str = "") -> None:
    if is_unsealed(row.output(directory)):
        set_aside(row.output(directory), directory)
    save_speech(row.output(directory), samples, fs, comment)


def discard_row(row: Row, directory: Path) -> None:
    """Take away what an earlier run made of a row that has now failed, or it would be scored."""
    if is_unsealed(path := row.output(directory)):
        set_aside(path, directory)
    check_replaceable([path])
    path.unlink(missing_ok=True)


def decode(
    model: ParallelGPT, rows: Sequence[Row], directory: Path, seed: int, **decoding: Any
) -> tuple[dict[str, str], list[str]]:
    """Write `<id>.wav` for each row. Return why rows failed, and the ids that were cut off.

    Each file's comment holds its `row_stamp`, so a rerun keeps only what it would make again.
    """
    check_outputs(rows, directory)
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
                    if not is_current(row, directory, stamp):
                        passages, own = model.read(row.text), voice(row.prompt)
                        jobs = cue(model.synthesizer, passages, {None: own}, seed, settings)
                        pending.append((row, stamp, jobs))
                except InputError as error:
                    failures[row.id] = str(error)
                    discard_row(row, directory)
            spoken = perform(model.synthesizer, [job for *_, jobs in pending for job in jobs])
            for row, stamp, jobs in pending:
                speech = Speech.join(itertools.islice(spoken, len(jobs)))
                comment = stamp if speech.ended else stamp + CUT_OFF
                save_row(row, directory, speech.samples, speech.fs, comment)
            bar.update(len(batch))
    cut_off = [row.id for row in rows if CUT_OFF in comment_in(row.output(directory))]
    return {row.id: failures[row.id] for row in rows if row.id in failures}, cut_off
