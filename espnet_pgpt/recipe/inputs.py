"""Short descriptions of what a command reads, which change when it does."""

# ruff: noqa: PTH110, PTH113  # pathlib raises on a word that is too long for a name

import argparse
import functools
import hashlib
import itertools
import json
import os
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from os.path import exists, isfile
from pathlib import Path
from typing import Any

from espnet_pgpt.data.locations import file_of
from espnet_pgpt.data.pipes import Pipes
from espnet_pgpt.data.tables import is_pipe, iter_table
from espnet_pgpt.recipe.jobs import split_runner
from espnet_pgpt.recipe.stamps import LOCKS, STAMP, Inputs
from espnet_pgpt.utils.files import file_state, read_yaml
from espnet_pgpt.utils.ownership import DIGITS, files_in, identity

PREFIX, SHOWN = "sha256:", 80

MAX_FILES = 2_000_000
"""So many files are watched. LibriTTS has 1.1 million, and Emilia forty."""


def digest(values: Iterable[object]) -> str:
    total = hashlib.sha256()
    for value in values:
        total.update(json.dumps(value, sort_keys=True, default=str).encode())
    return PREFIX + total.hexdigest()[:DIGITS]


@functools.cache
def _remembered(path: Path, *_state: int) -> str | None:
    return identity(path)


def checksum(path: Path) -> str | None:
    """Stand for a file or a folder by its bytes alone, or by None if it is absent."""
    if path.is_dir():
        names = sorted(name for name in files_in(path) if not Path(name).name.startswith("."))
        return digest((name, checksum(path / name)) for name in names)
    if path.exists() and (status := path.stat()).st_size > 2**20:
        return _remembered(path.resolve(), status.st_size, status.st_ctime_ns)
    return identity(path.resolve())


def described(value: Any, key: object = "") -> Any:
    """Return settings in JSON's types, with a checksum in the place of each local model or file."""
    if isinstance(value, dict):
        return {str(name): described(inner, name) for name, inner in value.items()}
    if isinstance(value, str) and (exists if key == "weights" else isfile)(value):
        return checksum(Path(value))
    return json.loads(json.dumps(value, default=str))


def content(*paths: Path) -> Any:
    """Describe files and folders. One YAML file goes by its values, so comments do not count."""
    if len(paths) == 1 and paths[0].suffix == ".yaml" and paths[0].is_file():
        return described(read_yaml(paths[0]))
    present = [*filter(None, map(checksum, paths))]
    return digest(present) if present else None


def walk(directory: Path) -> Iterator[str]:
    """Yield files a level at a time, so that a new subset comes early. A recipe's own are not."""
    folders = deque([directory])
    while folders:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.name.startswith("."):
                    continue
                if not entry.is_dir():
                    yield entry.path
                elif not any(Path(entry, mark).exists() for mark in ("pgpt.sh", STAMP, LOCKS)):
                    folders.append(Path(entry))


def states(path: Path) -> Iterator[object]:
    if path.suffix == ".scp" and path.is_file():
        pipes, entries = Pipes(path, Path()), (file_of(entry) for _, entry in iter_table(path))
        for entry, _ in itertools.groupby(entries):
            yield pipes.locate(entry) if is_pipe(entry) else file_state(entry)
    else:
        files = walk(path.resolve()) if path.is_dir() else [str(path)]
        yield from ((file, file_state(file)) for file in files)


def watched(*paths: Path) -> str:
    """Describe what is too large to read by its sizes and times. An scp stands for its files."""
    return digest(itertools.islice(itertools.chain(*map(states, paths)), MAX_FILES))


def parts_of(word: str) -> list[str]:
    """A command's word may hold a path among other parts, as `NAME=a/b` and `a/b,name,type` do."""
    return [word] if exists(word) else re.split("[=,]", word)


def overlaps(path: Path, others: Iterable[Path]) -> bool:
    return any(path.is_relative_to(other) or other.is_relative_to(path) for other in others)


class Reading:
    """All that the commands of one guard read, from the options of `bin.guard`.

    A path in a command counts by what it holds, unless a part of it is declared, or is the output.
    """

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.files = {name: [*map(Path, paths)] for name, *paths in args.input + args.binding}
        self.watched = {name: [*map(Path, filter(None, paths))] for name, *paths in args.watch}
        self.declared = [*itertools.chain(*self.files.values(), *self.watched.values())]
        self.commands = [split_runner(command)[1] for command in args.commands]
        self.named = [path for word in itertools.chain(*self.commands) for path in self.new(word)]

    def new(self, word: str) -> list[Path]:
        known = [self.args.output, *self.declared, *self.args.updates]
        paths = (Path(part) for part in parts_of(word) if "/" in part or exists(part))
        return [path for path in paths if not overlaps(path, known)]

    def declarations(self) -> Inputs:
        inputs: Inputs = dict(self.args.value)
        inputs |= {name: content(*paths) for name, paths in self.files.items()}
        return inputs | {name: watched(*paths) for name, paths in self.watched.items()}

    def options(self) -> Inputs:
        """Describe the commands' words, each under the option that it follows."""
        found = defaultdict[str, list[object]](list)
        for command in self.commands:
            option = "command"
            for previous, word in itertools.pairwise(["", *command]):
                option = word.partition("=")[0] if word.startswith("--") else option
                its_own = word.startswith("--") or previous == option or word.isdigit()
                if not (its_own and option[2:] in self.args.ignore):
                    found[option] += self.describe(word) if word != option else []
        return dict(found)

    def describe(self, word: str) -> list[object]:
        """Return a word less the paths that count otherwise, and what each undeclared one holds."""
        absent = {path for path in self.new(word) if not exists(path)}
        rest: list[object] = [p for p in parts_of(word) if "/" not in p or Path(p) in absent]
        return rest + [
            watched(path) if path.is_dir() and not (path / STAMP).exists() else content(path)
            for path in filter(exists, self.new(word))
        ]

    def sources(self) -> dict[str, str | None]:
        paths = itertools.chain(*self.files.values(), self.named)
        return {str(p): checksum(p) for p in paths if isfile(p) or exists(p / STAMP)}


def changes(old: Mapping[str, Any], new: Mapping[str, Any], within: str = "") -> Iterator[str]:
    """Yield a line for each value that differs, at any depth."""
    for key in {**old, **new}:
        name, before, now = within + key, old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(now, dict):
            yield from changes(before, now, "" if name in ("settings", "commands") else f"{name}.")
        elif before != now or (key in old) != (key in new):
            shown = [json.dumps(side[key]) if key in side else "not set" for side in (old, new)]
            opaque = PREFIX in "".join(shown) or len("".join(shown)) > 2 * SHOWN
            yield f"{name}: changed" if opaque else f"{name}: was {shown[0]}, is now {shown[1]}"
