"""Kaldi's two-column tables, and the data directories made of them.

A corpus may have tens of millions of lines, so all but `read_table` read a line at a time.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from espnet_pgpt.data.locations import Segment, file_of
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import reading, sorted_lines, writing
from espnet_pgpt.utils.progress import progress

TABLES, SEGMENTS = ("utt2spk", "text", "wav.scp"), "segments"


def is_pipe(entry: str) -> bool:
    """Tell a command in a `wav.scp` from a path."""
    return entry.rstrip().endswith("|")


@dataclass(frozen=True)
class Utterance:
    id: str
    speaker: str
    text: str
    audio: Path

    def to_line(self) -> str:
        """Return a line that sorts by speaker, then by id. No name of a file becomes a pipe."""
        if re.search("[\n\r]", str(self.audio)) or is_pipe(file_of(self.audio)):
            raise InputError(f"A table cannot hold the path {str(self.audio)!r}. Rename the file.")
        return f"{self.speaker}\t{self.id}\t{' '.join(self.text.split())}\t{self.audio}"

    @classmethod
    def from_line(cls, line: str) -> "Utterance":
        speaker, key, text, audio = line.removesuffix("\n").split("\t", 3)
        return cls(key, speaker, text, Path(audio))


def iter_table(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the `id value` lines of a file, in order."""
    with reading(path) as file:
        for line in file:
            if fields := line.strip().split(maxsplit=1):
                yield fields[0], "".join(fields[1:])


def read_table(path: Path) -> dict[str, str]:
    table: dict[str, str] = {}
    for key, value in iter_table(path):
        if key in table:
            raise InputError(f"{path}: the id {key} is used twice.")
        table[key] = value
    return table


def write_table(path: Path, table: Mapping[str, object] | Iterable[tuple[str, object]]) -> None:
    with writing(path) as file:
        rows = table.items() if isinstance(table, Mapping) else table
        file.writelines(f"{key} {value}\n" for key, value in rows)


def fill_table(
    path: Path,
    keys: Collection[str],
    work: Callable[[Sequence[str]], Iterable[str]],
    title: str,
    batch: int,
) -> dict[str, str]:
    """Return a table with a line for each key. `work` gives those that the file does not hold."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)  # a kill may have cut the last line short
    table = dict(iter_table(path))
    new = [key for key in keys if key not in table]
    with progress(len(new), title, hide=not new) as bar:
        for some in itertools.batched(new, batch):
            table |= {k: " ".join(v.split()) for k, v in zip(some, work(some), strict=True)}
            with path.open("a", encoding="utf-8") as lines:
                lines.write("".join(f"{key} {table[key]}\n" for key in some))
            bar.update(len(some))
    return table


class Follower:
    """Looks ids up in tables, provided that they are asked for in the tables' own order."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = list(paths)
        self.rows = itertools.chain(*map(iter_table, self.paths))

    def __getitem__(self, key: str) -> str:
        for found, value in self.rows:
            if found == key:
                return value
        raise InputError(f"{self.paths[0]} has no {key}. Delete its stage's folder, and run again.")


def join_tables(
    directory: Path, tables: Mapping[str, Iterator[tuple[str, str]]]
) -> Iterator[Utterance]:
    """Take the speakers, the texts and the audio, each by its file's name."""
    previous = None
    for rows in itertools.zip_longest(*tables.values()):
        key = min(row[0] for row in rows if row)
        for name, row in zip(tables, rows, strict=True):
            if row and row[0] == previous:
                raise InputError(f"{directory / name}: the id {previous} is used twice.")
        for name, row in zip(tables, rows, strict=True):
            if not row or row[0] != key:
                raise InputError(f"{directory / name} has no line for {key}.")
        yield Utterance(key, rows[0][1], rows[1][1], Path(rows[2][1]))
        previous = key


def iter_data_dir(directory: Path) -> Iterator[Utterance]:
    """Yield the utterances that `write_data_dir` wrote, each speaker's together."""
    return join_tables(directory, {name: iter_table(directory / name) for name in TABLES})


def file_only(entry: str) -> Path:
    if is_pipe(entry):
        raise InputError(f"`{entry}` is a pipe, which only a recipe runs. Name a file in wav.scp.")
    return Path(entry)


def segment_of(line: str, recordings: Mapping[str, Path], where: str) -> Path:
    """Read `recording start end`, in which an end of -1 is the recording's own."""
    try:
        key, *times = line.split()
        start, end = (math.inf if time == -1 else time for time in map(float, times))
    except ValueError:
        raise InputError(f"{where} is not `id recording start end`, in seconds.") from None
    if key not in recordings:
        raise InputError(f"{where} names the recording {key}, which wav.scp lacks.")
    if not 0 <= start <= end or math.isinf(start):
        raise InputError(f"{where} must start at 0 or later, and end after that or at -1.")
    whole = (start, end) == (0, math.inf)
    return recordings[key] if whole else Segment(recordings[key], abs(start), end).path


def read_data_dir(
    directory: Path, locate: Callable[[str], Path] = file_only
) -> Iterator[Utterance]:
    """Yield by id the utterances of anybody's data directory, whose lines may be in any order.

    `locate` gives the file of an entry in `wav.scp`.
    """

    def by_id(name: str) -> Iterator[tuple[str, str]]:
        for line in sorted_lines(map("\t".join, iter_table(directory / name))):
            key, _, value = line.partition("\t")
            yield key, value

    if (table := directory / SEGMENTS).exists():
        files = {key: locate(entry) for key, entry in read_table(directory / "wav.scp").items()}
        paths = ((k, segment_of(v, files, f"{table}: `{k} {v}`")) for k, v in by_id(SEGMENTS))
    else:
        table, paths = directory / "wav.scp", ((k, locate(v)) for k, v in by_id("wav.scp"))
    tables = {name: by_id(name) for name in TABLES[:2]}
    return join_tables(directory, tables | {table.name: ((k, str(v)) for k, v in paths)})


def write_data_dir(directory: Path, utterances: Iterable[Utterance]) -> None:
    """Write by speaker, which is Kaldi's order where each id begins with its speaker."""
    directory.mkdir(parents=True, exist_ok=True)
    lines = sorted_lines((utterance.to_line() for utterance in utterances), directory)
    rows = (line.split("\t", 3) for line, _ in itertools.groupby(lines))
    with ExitStack() as stack:
        names = (*TABLES, "spk2utt")
        utt2spk, texts, paths, spk2utt = (
            stack.enter_context(writing(directory / n)) for n in names
        )
        for speaker, group in itertools.groupby(rows, key=lambda row: row[0]):
            spk2utt.write(speaker)
            for _, key, text, audio in group:
                utt2spk.write(f"{key} {speaker}\n")
                texts.write(f"{key} {text}\n")
                paths.write(f"{key} {audio}\n")
                spk2utt.write(f" {key}")
            spk2utt.write("\n")


def write_segments(directory: Path) -> None:
    """If `write_data_dir` wrote any segments, give them as Kaldi does, for other tools to read."""
    paths = read_table(directory / "wav.scp")
    if not any(map(Segment.named, paths.values())):
        return
    keys, lines = dict[Path, str](), {}
    for key, path in sorted(paths.items()):
        recording, start, end = Segment.named(path) or (Path(path), 0, math.inf)
        name = keys.setdefault(recording, f"recording{len(keys) + 1:06d}")
        lines[key] = f"{name} {start:.3f} {end:.3f}".replace(" inf", " -1")
    write_table(directory / SEGMENTS, lines)
    write_table(directory / "wav.scp", ((name, recording) for recording, name in keys.items()))


def by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    groups = defaultdict(list)
    for utterance in utterances:
        groups[utterance.speaker].append(utterance)
    return dict(sorted(groups.items()))
