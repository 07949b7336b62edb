"""A folder of audio files, for a list's rows or a book's chapters. It never mixes two runs."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from espnet_pgpt.data.audio import open_audio
from espnet_pgpt.data.lists import Row
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.outputs import read_stamp
from espnet_pgpt.utils.ownership import alone, check_replaceable, sha256, swap_files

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
    return "pgpt " + sha256(ascii((run, row.text, prompt)).encode())[:32]


class AudioFolder:
    """Replaces the files at `paths`, which must all be ours.

    Write each that it does not `keep` to its `place`, and then `finish`. Any other loses its
    earlier file, which would pass for this run's.
    """

    def __init__(self, directory: Path, paths: Collection[Path]) -> None:
        check_replaceable(paths)
        self.pending = directory / PENDING
        self.waiting = {path: self.pending / path.name for path in paths}
        self.stale = set(filter(Path.exists, paths))
        self.places: dict[Path, Path] = {}

    def keep(self, path: Path, stamp: str) -> bool:
        """Take the file that an earlier run, even a stopped one, made with this stamp, if any."""
        for place in (path, self.waiting[path]):
            if read_stamp(place).startswith(stamp):
                self.places[path] = place
                self.stale.discard(place)
                return True
        return False

    def place(self, path: Path) -> Path:
        self.places[path] = self.waiting[path] if self.stale else path
        return self.places[path]

    def finish(self) -> None:
        old = {*self.waiting, *self.waiting.values()} - {*self.places.values()}
        swap_files(old, {path: place for path, place in self.places.items() if place != path})
        with suppress(OSError):  # it is not there, or holds another list's
            self.pending.rmdir()


@contextmanager
def row_folder(rows: Sequence[Row], directory: Path) -> Iterator[AudioFolder]:
    """Yield the folder of each row's `output`. Other lists may be written to it meanwhile."""
    recordings = {p.resolve() for row in rows for p in (row.prompt, row.recording) if p}
    outputs = [row.output(directory) for row in rows]
    for path in outputs:
        if path.resolve() in recordings:
            raise InputError(f"{path} is one of the list's own recordings. Choose another output.")
    ids = sha256(ascii(sorted(row.id for row in rows)).encode())
    with alone(directory / f".{ids[:12]}.lock", directory):
        yield (folder := AudioFolder(directory, outputs))
        folder.finish()
