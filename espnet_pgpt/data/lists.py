"""Lists of what to say in which voice: Seed-TTS's, and F5-TTS's over LibriSpeech-PC."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from espnet_pgpt.data.fields import (
    SEPARATORS,
    column_names,
    find_columns,
    is_blank,
    is_title,
    split_around_text,
    split_fields,
)
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_text, writing

LAYOUT = "id|prompt text|prompt wav|target text[|target wav]"

CLIP = r"\d+-\d+-\d+"
LIBRISPEECH_PC = re.compile(rf'\s*"?{CLIP}"?([{SEPARATORS}]).*\1"?{CLIP}"?\1')
SEGMENT = r":\d+\.\d+-(\d+\.\d+|inf)"
ENDING = rf"(\.(wav|flac|mp3|ogg|opus|m4a|aac|webm|aiff?|voice|piped|tar:\d+:\d+)|{SEGMENT})"
AUDIO = re.compile(rf"{ENDING}\b", re.IGNORECASE)
AUDIO_NAME = re.compile(rf".*{ENDING}", re.IGNORECASE)

PROMPT, TARGET = "(prompt|ref|reference)", "(target|tgt|gen|gt|infer)"
WAV = "(wav|audio)(path|file)?"
COLUMNS = (
    ("(utt|utterance)id", "id", "utt", "key", "filename", "name"),
    (f"{PROMPT}text",),
    (f"{PROMPT}{WAV}",),
    (f"{TARGET}text", "text"),
    (f"{TARGET}{WAV}", WAV),
)
"""What a header may call each field, the preferred first."""

RECORDINGS = "recordings"

type Files = Sequence[Path | None]
"""A system's file for each row of a list."""


@dataclass(frozen=True)
class Row:
    id: str
    prompt_text: str
    prompt: Path
    text: str
    recording: Path | None = None

    def output(self, directory: Path) -> Path:
        return directory / f"{self.id}.wav"


def systems_of(rows: Sequence[Row], folders: Mapping[str, Path]) -> dict[str, Files]:
    """Return the files of each folder, and last those of the list's recordings if it has any."""
    systems: dict[str, Files] = {n: [row.output(f) for row in rows] for n, f in folders.items()}
    if any(row.recording for row in rows):
        name = f"{RECORDINGS} of the list" if RECORDINGS in systems else RECORDINGS
        systems[name] = [row.recording for row in rows]
    return systems


def librispeech_pc_rows(
    lines: list[str], first: re.Match[str], root: Path, path: Path
) -> Iterator[Row]:
    """Read the id, seconds and text of a prompt, then of a target. `first` is the first row."""
    subsets = (root / "test-clean", root / "LibriSpeech/test-clean")
    root = next(filter(Path.is_dir, subsets), root)

    def audio(key: str) -> Path:
        return root.joinpath(*key.split("-")[:2], f"{key}.flac")

    start, separator = lines.index(first.string), first[1]
    lines = [line for line in lines[:start] if re.search(CLIP, line)] + lines[start:]
    for number, (line, fields) in enumerate(split_fields(lines, separator, path)):
        fits = len(fields) >= 6 and all(re.fullmatch(CLIP, fields[n]) for n in (0, 3))
        if not fits or any(fields[6:]):
            raise InputError(f"{path}: `{line[:60]}` lacks the six fields of the other rows.")
        prompt, _, prompt_text, key, _, text = fields[:6]
        if number == 0 and not audio(prompt).exists():
            raise InputError(f"{audio(prompt)} is missing. Name LibriSpeech's folder by --root.")
        yield Row(key, prompt_text, audio(prompt), text, audio(key))


def unwrap(line: str) -> str:
    """Undo the quotes of a spreadsheet that held a whole row in one cell."""
    cell = re.fullmatch(r'"([^"|]+\|(?:[^"]|"")*)"[,;\t]*', line.strip())
    return cell[1].replace('""', '"') if cell else line


def find_header(line: str, path: Path) -> tuple[str, list[int | None]] | None:
    """Return a header's separator, and the column of each of `COLUMNS` that it has."""
    for separator in SEPARATORS:
        names = column_names(line, separator)
        if all(any(re.fullmatch("|".join(COLUMNS[n]), name) for name in names) for n in (0, 2, 3)):
            return separator, [next(iter(find_columns(names, c, path)), None) for c in COLUMNS]
    return None


@dataclass(frozen=True)
class Layout:
    """How a list's rows are written. `columns` has the place of each of `COLUMNS`."""

    separator: str
    columns: Sequence[int | None] = range(5)
    header: str = ""

    def pick(self, fields: list[str]) -> list[str] | None:
        """Return the five fields, or None if the row has too many or too few."""
        most = self.header.count(self.separator) + 1 if self.header else 5
        if any(fields[most:]) or len(fields) <= max(column or 0 for column in self.columns[:4]):
            return None
        return ["" if n is None or n >= len(fields) else fields[n] for n in self.columns]


def find_layout(lines: list[str], path: Path) -> tuple[Layout, list[str]]:
    """Return the layout and the rows. Above them may be a title and a header, and nothing else."""
    first = next((n for n, line in enumerate(lines) if AUDIO.search(line)), 0)
    for number, line in enumerate(lines[: first + 2]):
        if header := find_header(line, path):
            layout, above = Layout(*header, line), lines[:number]
            rows = [row for row in lines[number:] if row != line]
            break
    else:
        # The id comes first, so the separator is the first sign that can part four fields.
        marks = re.findall(f"[{SEPARATORS}]", lines[first])
        separator = next((mark for mark in marks if marks.count(mark) > 2), [*marks, "|"][0])
        layout, above, rows = Layout(separator), lines[:first], lines[first:]
    for line in above:
        titled = layout.header and not AUDIO.search(line)
        if rows and not titled and not is_title(line, layout.separator, rows[0]):
            raise InputError(
                f"{path}: `{line[:80]}` is not a row of `{LAYOUT}` with an audio file, nor a "
                f"header that names those. If it is a title, take out its {layout.separator!r}."
            )
    return layout, rows


def seed_tts_rows(lines: list[str], root: Path, path: Path) -> Iterator[Row]:
    def located(name: str) -> Path:
        return root / name.replace("\\", "/")

    def is_audio(name: str) -> bool:  # `Path.is_file` raises on a text too long for a name
        return bool(AUDIO_NAME.fullmatch(name)) or os.path.isfile(located(name))  # noqa: PTH113

    layout, lines = find_layout([*map(unwrap, lines)], path)
    for line, fields in split_fields(lines, layout.separator, path):
        row = layout.pick(fields)
        if layout.separator == "|" and not line.lstrip().startswith('"'):
            around = split_around_text(line)
            joined = (part for field in around if "|" in field for part in field.split("|"))
            if not any(is_audio(part.strip()) for part in joined):
                row = layout.pick(around) or row
        if row is None:
            raise InputError(
                f"{path}: `{line[:60]}` has {len(fields)} fields, "
                f"not those of `{layout.header or LAYOUT}`."
            )
        key, prompt_text, prompt, text, recording = row
        if recording and not is_audio(recording):
            raise InputError(
                f"{path}: the target wav of {key}, `{recording[:60]}`, is no audio file. If a text "
                f"has a {layout.separator!r}, use a separator that no text holds, such as a tab."
            )
        target = located(recording) if recording else None
        yield Row(key.removesuffix(".wav"), prompt_text, located(prompt), text, target)


def read_list(path: Path, root: Path | None = None) -> list[Row]:
    """Return a list's rows. Its audio is under `root`, or else the list's own folder."""
    lines = [line for line in read_text(path).split("\n") if not is_blank(line)]
    root, first = root or path.parent, next(filter(None, map(LIBRISPEECH_PC.match, lines)), None)
    if first and not AUDIO.search(first.string):
        found = librispeech_pc_rows(lines, first, root, path)
    else:
        found = seed_tts_rows(lines, root, path) if lines else iter(())
    rows: dict[str, Row] = {}
    for row in found:
        if not row.id or re.search(r"[/\\\x00-\x1f]", row.id):
            raise InputError(f"{path}: the id {row.id!r} cannot be a file's name.")
        if row.id in rows:
            raise InputError(f"{path}: the id {row.id} is used twice.")
        rows[row.id] = row
    if not rows:
        raise InputError(f"{path} has no rows of `{LAYOUT}`.")
    return list(rows.values())


def write_list(path: Path, rows: Iterable[Row]) -> None:
    with writing(path) as file:
        for row in rows:
            if "|" in f"{row.id}{row.prompt}{row.recording}":
                raise InputError(f"{row.id}: a list cannot hold an id or a path with `|` in it.")
            fields = [row.id, row.prompt_text, row.prompt, row.text, row.recording or ""]
            print(*(str(field).replace("|", " ") for field in fields), sep="|", file=file)
