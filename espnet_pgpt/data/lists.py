"""Lists of what to say in which voice: Seed-TTS's, and F5-TTS's over LibriSpeech-PC."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from espnet_pgpt.data.fields import SEPARATORS, is_blank, split_fields
from espnet_pgpt.data.files import read_text, writing
from espnet_pgpt.errors import InputError

LAYOUT = "id|prompt text|prompt wav|target text[|target wav]"

CLIP = r"\d+-\d+-\d+\t[\d.]+\t[^\t]*"
LIBRISPEECH_PC = re.compile(f"{CLIP}\t{CLIP}")
FILE_ENDING = re.compile(r"\.(wav|flac|mp3|ogg|opus|m4a|aac|webm|aiff?|voice|tar)\b", re.IGNORECASE)
HEADER = re.compile(
    r"[^|]*\|[^|]*(prompt|ref)[^|]*\|[^|]*(wav|audio|path)[^|]*\|[^|]*text[^|]*(\|[^|]*)?",
    re.IGNORECASE,
)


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


def seed_tts_rows(lines: list[str], root: Path, path: Path) -> Iterator[Row]:
    """Read from the first row that names a recording. Above it may be a title and a header."""
    lines = list(map(unwrap, lines))
    start = next((n for n, line in enumerate(lines) if FILE_ENDING.search(line)), 0)
    # The id comes first, so the separator is the first to appear. A bar is never text.
    marks = re.findall(f"[{SEPARATORS}]", lines[start])
    separator = "|" if "|" in marks or not marks else marks[0]
    for line in lines[:start]:
        names = line.rstrip(SEPARATORS).split(separator)
        if len(names) > 3 and not HEADER.fullmatch("|".join(names)):
            raise InputError(f"{path}: `{line[:80]}` names no audio, nor the fields `{LAYOUT}`.")
    for fields in split_fields(lines[start:], separator, path):
        while len(fields) > 5 and not fields[-1]:
            fields.pop()
        if len(fields) not in (4, 5):
            raise InputError(
                f"{path}: `{separator.join(fields)[:60]}` has {len(fields)} fields, "
                f"not those of `{LAYOUT}`."
            )
        key, prompt_text, prompt, text, recording = [*fields, ""][:5]
        if separator != "|" and recording and not FILE_ENDING.search(recording):
            raise InputError(f"{path}: the text of {key} has a {separator!r}. Separate by |.")
        files = [root / name.replace("\\", "/") for name in (prompt, recording)]
        yield Row(
            key.removesuffix(".wav"), prompt_text, files[0], text, files[1] if recording else None
        )


def read_list(path: Path, root: Path | None = None) -> list[Row]:
    """Return a list's rows. Its audio is under `root`, or else the list's own folder."""
    lines = [line for line in read_text(path).split("\n") if not is_blank(line)]
    if not lines:
        raise InputError(f"{path} has no rows of `{LAYOUT}`.")
    reader = librispeech_pc_rows if LIBRISPEECH_PC.fullmatch(lines[0].strip()) else seed_tts_rows
    rows: dict[str, Row] = {}
    for row in reader(lines, root or path.parent, path):
        if not row.id or re.search(r"[/\\\x00-\x1f]", row.id):
            raise InputError(f"{path}: the id {row.id!r} cannot be a file's name.")
        if row.id in rows:
            raise InputError(f"{path}: the id {row.id} is used twice.")
        rows[row.id] = row
    return list(rows.values())


def write_list(path: Path, rows: Iterable[Row]) -> None:
    with writing(path) as file:
        for row in rows:
            if "|" in f"{row.id}{row.prompt}{row.recording}":
                raise InputError(f"{row.id}: a list cannot hold an id or a path with `|` in it.")
            fields = [row.id, row.prompt_text, row.prompt, row.text, row.recording or ""]
            print(*(str(field).replace("|", " ") for field in fields), sep="|", file=file)
