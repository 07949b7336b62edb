"""Decide whether a stage must run, from a digest of all that it depends on.

Prints `done` or `run`. The digest waits in `<directory>/.started`, and the recipe renames
that file to `.done` when the stage succeeds.
"""

import hashlib
import itertools
import os
import re
import shutil
import stat
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import yaml

from espnet_pgpt.data.tables import iter_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_yaml, write_text

MAX_EPOCH = re.compile(r"(--)?max_epoch[:= ]+\d+")

MAX_FILES = 400_000
"""So many of a corpus's files are watched for changes. Emilia has forty million."""


def sizes(paths: Iterable[Path]) -> Iterator[str]:
    """Stand for recordings by name and size. A copy changes their times, and reading is slow."""
    for path in itertools.islice(paths, MAX_FILES):
        with suppress(OSError):
            status = path.stat()
            yield f"{path.name} {0 if stat.S_ISDIR(status.st_mode) else status.st_size}"


def walk(directory: Path) -> Iterator[Path]:
    """Yield what is in a folder a level at a time, so that a new subset or tar comes early."""
    folders = deque([directory])
    while folders:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.is_dir() and not Path(entry.path, "pgpt.sh").exists():  # not a recipe
                    folders.append(Path(entry.path))
                yield Path(entry.path)


def describe(path: Path) -> Iterator[str]:
    """Yield text that changes when an input does, but not with a config's comments."""
    if path.is_dir():
        yield from sizes(walk(path))
    elif not path.exists():
        hint = " Run the earlier stages first." if path.name == ".done" else ""
        raise InputError(f"{path} does not exist.{hint}")
    elif path.suffix == ".yaml":
        yield yaml.safe_dump(read_yaml(path))
    else:
        with path.open("rb") as stream:
            yield hashlib.file_digest(stream, "sha256").hexdigest()
        if path.name == "wav.scp":
            yield from sizes(Path(audio) for _, audio in iter_table(path))


def digests(inputs: Iterable[Path], settings: str) -> list[str]:
    """Return a digest of everything, and one of everything but the length of training."""
    exact, lineage = hashlib.sha256(), hashlib.sha256()
    for text in itertools.chain([settings], *map(describe, inputs)):
        exact.update(ascii(text).encode())
        lineage.update(ascii(MAX_EPOCH.sub("", text).split()).encode())
    return [exact.hexdigest(), lineage.hexdigest()]


def must_run(directory: Path, inputs: Iterable[Path], settings: str, stale: str) -> bool:
    """Prepare `directory` for a run, unless it is up to date.

    Work from the same inputs is left to be resumed. Other work is deleted, set aside or
    left to be overwritten, as `stale` says. A directory with no stamp is never touched.
    """
    wanted, done, started = digests(inputs, settings), directory / ".done", directory / ".started"
    found = next((path.read_text().split() for path in (done, started) if path.exists()), wanted)
    if found == wanted and done.exists():
        return False
    if found[1:] != wanted[1:] and stale == "delete":
        shutil.rmtree(directory.resolve())
        directory.resolve().mkdir()
    elif found[1:] != wanted[1:] and stale == "set_aside":
        names = (directory.with_name(f"{directory.name}.old{n}") for n in itertools.count(1))
        kept = directory.rename(next(name for name in names if not name.exists()))
        print(f"The inputs of {directory} changed. Its earlier run is in {kept}.", file=sys.stderr)
    write_text(started, "\n".join(wanted) + "\n")
    done.unlink(missing_ok=True)
    return True
