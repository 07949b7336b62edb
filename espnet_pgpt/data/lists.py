"""Seed-TTS lists: `id|prompt text|prompt wav|target text[|target wav]`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from espnet_pgpt.data.files import read_text, writing
from espnet_pgpt.errors import InputError

LAYOUT = "id|prompt text|prompt wav|target text[|target wav]"


@dataclass(frozen=True)
class Row:
    id: str
    prompt_text: str
    prompt: Path
    text: str
    recording: Path | None = None

    def output(self, directory: Path) -> Path:
        return directory / f"{self.id}.wav"


def read_list(path: Path) -> list[Row]:
    """Return a list's rows. Its paths are relative to the list."""
    rows: dict[str, Row] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        fields = [field.strip() for field in line.split("|")]
        if not any(fields):
            continue
        place = f"{path}, line {number}"
        if len(fields) not in (4, 5):
            raise InputError(f"{place}: found {len(fields)} fields, not those of `{LAYOUT}`.")
        key, prompt_text, prompt, text, recording = [*fields, ""][:5]
        key = key.removesuffix(".wav")
        if not key or re.search(r"[/\\\x00-\x1f]", key):
            raise InputError(f"{place}: the id {key!r} cannot be a file's name.")
        if key in rows:
            raise InputError(f"{place}: the id {key} is used twice.")
        prompt_path, recording_path = (
            path.parent / name.replace("\\", "/") for name in (prompt, recording)
        )
        rows[key] = Row(key, prompt_text, prompt_path, text, recording_path if recording else None)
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
