"""Short names for what a step reads, which change when it does."""

import functools
import hashlib
import itertools
import json
import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from espnet_pgpt.data.audio import ENDINGS, is_recording, open_audio
from espnet_pgpt.data.corpora import own
from espnet_pgpt.data.locations import Segment, file_of
from espnet_pgpt.data.pipes import Pipes
from espnet_pgpt.data.tables import is_pipe, iter_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import file_state

PREFIX, LENGTH = "sha256:", 20

MAX_FILES = 2_000_000
"""So many of a corpus's files are watched. LibriTTS has 1.1 million, and Emilia forty."""


def digest(values: Iterable[object]) -> str:
    total = hashlib.sha256()
    for value in values:
        total.update(json.dumps(value, sort_keys=True, default=str).encode())
    return PREFIX + total.hexdigest()[:LENGTH]


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return PREFIX + hashlib.file_digest(file, "sha256").hexdigest()[:LENGTH]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


@functools.cache
def _remembered(path: Path, *_state: int) -> str:
    return file_digest(path)


def content(*paths: Path) -> str:
    """Digest files by their bytes alone. A large one is read again only once it has changed."""

    def one(path: Path) -> str:
        if path.is_file() and (status := path.stat()).st_size > 2**20:
            return _remembered(path, status.st_ino, status.st_size, status.st_ctime_ns)
        return file_digest(path)

    return digest(map(one, paths))


def source(path: Path) -> str | None:
    """Digest a file, or those at the top of a folder. A Hub name gives None."""
    if path.is_dir():
        return content(*sorted(filter(Path.is_file, path.glob("[!.]*"))))
    return content(path) if path.is_file() else None


def checksum(audio: Path) -> str:
    """A segment goes by its recording and its times: a lossy decoder's samples may vary."""
    if segment := Segment.named(audio):
        return digest([content(segment.recording), *segment[1:]]).removeprefix(PREFIX)
    with open_audio(audio) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:LENGTH]


def recordings(table: Path) -> str:
    """Digest the state of the files that a `wav.scp` names, also by its pipes."""
    pipes = Pipes(table, Path())

    def state(entry: str) -> object:
        return pipes.locate(entry) if is_pipe(entry) else file_state(entry)

    files = itertools.groupby(file_of(entry) for _, entry in iter_table(table))
    return digest(state(entry) for entry, _ in itertools.islice(files, MAX_FILES))


def walk(directory: Path, skipped: Collection[Path] = (), hidden: bool = False) -> Iterator[Path]:
    """Yield what is in a folder a level at a time, so that a new subset or tar comes early."""
    folders = deque([directory])
    while folders:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                path = Path(entry.path)
                if (hidden or not entry.name.startswith(".")) and path not in skipped:
                    if entry.is_dir() and not (path / "pgpt.sh").exists():  # not a recipe
                        folders.append(path)
                    yield path


def corpus_files(corpus: Path, skipped: Collection[Path] = ()) -> Iterator[tuple[Path, bool]]:
    """Yield each path of a corpus, and whether it may hold text.

    A table stands for its folder, and a recording for the files that share its name.
    """
    if corpus.is_file() and is_recording(corpus):
        yield from ((path, True) for path in own.namesakes(own.absolute(corpus)))
        return
    root = corpus.resolve().parent if corpus.is_file() else corpus.resolve()
    for path in itertools.islice(walk(root, [p.resolve() for p in skipped]), MAX_FILES):
        yield path, path.suffix.lower() not in ENDINGS and not path.is_dir()


def corpus(path: Path, skipped: Collection[Path] = ()) -> str:
    """Digest a corpus's names and the state of its texts. The audio check watches the rest."""
    return digest((file, text and file_state(file)) for file, text in corpus_files(path, skipped))
