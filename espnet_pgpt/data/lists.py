"""Lists of what to say in which voice: Seed-TTS's, and F5-TTS's over LibriSpeech-PC."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from espnet_pgpt.data.fields import SEPARATORS, is_blank, split_fields
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_text, writing

LAYOUT = "id|prompt text|prompt wav|target text[|target wav]"

CLIP = r"\d+-\d+-\d+\t[\d.]+\t[^\t]*"
LIBRISPEECH_PC = re.compile(f"{CLIP}\t{CLIP}")
FILE_ENDING = re.compile(r"\.(wav|flac|mp3|ogg|opus|m4a|aac|webm|aiff?|voice|tar)\b", re.IGNORECASE)
COLUMNS = [
    r"(utt\w*[ _]?)?id|utt|key|(file[ _]?)?name",
    r"(prompt|ref\w*?)[ _]?text",
    r"(prompt|ref\w*?)[ _]?(wav|audio)([ _]?path)?",
    r"((target|gen)[ _]?)?text",
    r"((target|gt)[ _]?)?(wav|audio)([ _]?path)?",
]
"""What a header may call each field."""


@dataclass(frozen=True)
class Row:
    id: str
    prompt_text: str
    prompt: Path
    text: str
    recording: Path | None = None

    def output(self, directory: Path) -> Path:
        return directory / f"{self.id}.wav"


def librispeech_pc_rows(lines: list[str], root: Path, path: Path) -> Iterator[Row]:
    """Read the id, seconds and text of a prompt, then of a target."""
    subsets = (root / "test-clean", root / "LibriSpeech/test-clean")
    root = next(filter(Path.is_dir, subsets), root)

    def audio(key: str) -> Path:
        return root.joinpath(*key.split("-")[:2], f"{key}.flac")

    for line in lines:
        if not LIBRISPEECH_PC.fullmatch(line.strip()):
            raise InputError(f"{path}: `{line[:60]}` lacks the six fields of the other rows.")
        prompt, _, prompt_text, key, _, text = line.strip().split("\t")
        if line == lines[0] and not audio(prompt).exists():
            raise InputError(f"{audio(prompt)} is missing. Name LibriSpeech's folder by --root.")
        yield Row(key, prompt_text, audio(prompt), text, audio(key))


def unwrap(line: str) -> str:
    """Undo the quotes of a spreadsheet that held a whole row in one cell."""
    cell = re.fullmatch(r'"([^"|]+\|(?:[^"]|"")*)"[,;\t]*', line.strip())
    return cell[1].replace('""', '"') if cell else line


def find_header(line: str) -> tuple[str, list[int | None]] | None:
    """Return a header's separator, and the column of each of `COLUMNS` that it has."""
    for separator in SEPARATORS:
        names = [name.strip(' "').lower() for name in line.split(separator)]
        columns = [
            next((n for n, name in enumerate(names) if re.fullmatch(pattern, name)), None)
            for pattern in COLUMNS
        ]
        if None not in (columns[0], columns[2], columns[3]):
            return separator, columns
    return None


def seed_tts_fields(lines: list[str], path: Path) -> Iterator[list[str]]:
    """Yield the five fields of each row. Above the rows may be a title and a header."""
    start = next((n for n, line in enumerate(lines) if FILE_ENDING.search(line)), 0)
    start += bool(find_header(lines[start]))
    header = find_header(lines[start - 1]) if start else None
    if start == len(lines):
        return
    # The id comes first, so the separator is the first to appear. A bar is never text.
    marks = re.findall(f"[{SEPARATORS}]", lines[start])
    separator, columns = header or ("|" if "|" in marks or not marks else marks[0], [*range(5)])
    for line in lines[: start - bool(header)]:
        if line.rstrip(SEPARATORS).count(separator) > 2:
            raise InputError(f"{path}: `{line[:80]}` names no audio, nor the fields `{LAYOUT}`.")
    most = lines[start - 1].count(separator) + 1 if header else 5
    for fields in split_fields(lines[start:], separator, path):
        if any(fields[most:]) or len(fields) <= max(column or 0 for column in columns[:4]):
            raise InputError(
                f"{path}: `{separator.join(fields)[:60]}` has {len(fields)} fields, "
                f"not those of `{lines[start - 1] if header else LAYOUT}`."
            )
        row = ["" if n is None or n >= len(fields) else fields[n] for n in columns]
        if separator != "|" and row[4] and not FILE_ENDING.search(row[4]):
            raise InputError(f"{path}: the text of {row[0]} has a {separator!r}. Separate by |.")
        yield row


def seed_tts_rows(lines: list[str], root: Path, path: Path) -> Iterator[Row]:
    for key, prompt_text, prompt, text, recording in seed_tts_fields([*map(unwrap, lines)], path):
        files = [root / name.replace("\\", "/") for name in (prompt, recording)]
        yield Row(
            key.removesuffix(".wav"), prompt_text, files[0], text, files[1] if recording else None
        )


def read_list(path: Path, root: Path | None = None) -> list[Row]:
    """Return a list's rows. Its audio is under `root`, or else the list's own folder."""
    lines = [line for line in read_text(path).split("\n") if not is_blank(line)]
    reader = (
        librispeech_pc_rows
        if lines and LIBRISPEECH_PC.fullmatch(lines[0].strip())
        else seed_tts_rows
    )
    rows: dict[str, Row] = {}
    for row in reader(lines, root or path.parent, path) if lines else ():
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
