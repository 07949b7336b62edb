"""A folder with `<id>.wav` for each row of a list. It never holds the files of two runs."""

import hashlib
import itertools
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import soundfile

from espnet_pgpt.data.audio import Samples, open_audio
from espnet_pgpt.data.lists import Row
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.outputs import check_replaceable, has_stamp, save_speech, set_aside

CUT_OFF = " (cut off)"
PENDING = ".pending"
"""The subfolder in which new files wait for the last, where an earlier run left its own."""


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
    with suppress(soundfile.LibsndfileError), soundfile.SoundFile(path) as file:
        stamped = re.fullmatch(rf"pgpt [0-9a-f]{{32}}({re.escape(CUT_OFF)})?", file.comment)
        return bool(stamped) and not path.is_symlink()
    return False


class RowFolder:
    """Refuses a folder in which a row's file is the user's, or is an input of the list.

    `save` each row that it does not `keep`, and then `finish`. A row with neither has failed, and
    loses its earlier file, which would be scored.
    """

    def __init__(self, rows: Sequence[Row], directory: Path) -> None:
        recordings = {p.resolve() for row in rows for p in (row.prompt, row.recording) if p}
        outputs = [row.output(directory) for row in rows]
        for path in outputs:
            if path.resolve() in recordings:
                raise InputError(
                    f"{path} is one of the list's own recordings. Choose another output."
                )
        check_replaceable(itertools.filterfalse(is_unsealed, outputs))
        self.rows, self.directory, self.pending = rows, directory, directory / PENDING
        self.target = self.pending if any(map(Path.exists, outputs)) else directory
        self.places: dict[str, Path] = {}  # the folder of each row's new file

    def keep(self, row: Row, stamp: str) -> bool:
        """Take the file that an earlier run, even a stopped one, made with this stamp, if any."""
        for folder in (self.directory, self.pending):
            if has_stamp(row.output(folder), stamp):
                self.places[row.id] = folder
                return True
        return False

    def save(
        self, row: Row, samples: Samples, fs: int, stamp: str = "", synthetic: bool = True
    ) -> None:
        save_speech(row.output(self.target), samples, fs, stamp, synthetic)
        self.places[row.id] = self.target

    def finish(self) -> None:
        """All the old files go before the first new one comes."""
        old = [
            row.output(folder)
            for row in self.rows
            for folder in (self.directory, self.pending)
            if folder != self.places.get(row.id)
        ]
        for path in filter(is_unsealed, old):
            set_aside(path, self.directory)
        check_replaceable(old)
        for path in old:
            path.unlink(missing_ok=True)
        for row in self.rows:
            if self.places.get(row.id) == self.pending:
                row.output(self.pending).rename(row.output(self.directory))
        with suppress(OSError):  # it is not there, or holds another list's
            self.pending.rmdir()
