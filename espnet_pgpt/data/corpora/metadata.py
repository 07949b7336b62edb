"""Tables of recordings and their texts, as corpora have them or as a spreadsheet saves them."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import mode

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
from espnet_pgpt.utils.files import read_text

TEXT = "(text|transcript(ion)?|sentence)s?"
TEXTS = (
    f"normali[sz]ed({TEXT})?|{TEXT}normali[sz]ed",
    "texts?",
    "transcript(ion)?s?",
    "sentences?",
    f"(raw|original){TEXT}|{TEXT}(raw|original)",
)
SPEAKERS = ("(speaker|spk)id", "speaker|spk", "speakername", "clientid")
RECORDINGS = (
    "(audio|wav)?(file)?path",
    "(audio|wav)?file(name)?",
    "audio|wav",
    "(utt|utterance)?id",
)
"""What a header may call each field, the preferred first."""

LANGUAGE = re.compile(r"(?i)(en|zh|yue|ja|jp|ko|kr|de|es|fr)([-_]\w+)?")

type IsAudio = Callable[[str], bool]


def is_header(line: str, separator: str) -> bool:
    names = column_names(line.rstrip(SEPARATORS), separator)
    known = "|".join((*TEXTS, *SPEAKERS, *RECORDINGS))
    return len(names) > 1 and any(re.fullmatch(known, name) for name in names)


def find_start(lines: list[str], is_audio: IsAudio, path: Path) -> tuple[int, str, list[str]]:
    """Return where the rows begin, their separator, and the header's names if there is one."""
    headers: dict[str, int] = {}
    for number, line in enumerate(lines):
        for separator in (s for s in SEPARATORS if s in line):
            fields = [field.strip(' "') for field in line.split(separator)]
            if separator in headers and any(map(is_audio, fields)):
                header = headers[separator]
                return header + 1, separator, column_names(lines[header], separator)
            if is_audio(fields[0]):
                # A row above this one has lost its recording, which the audio check will say.
                rows = (n for n in range(number) if not is_title(lines[n], separator, line))
                return next(rows, number), separator, []
            if is_header(line, separator):
                headers[separator] = number
    raise InputError(
        f"{path} has no row that names a recording in its folder. Begin each row with the "
        "recording, or the file with a header such as `speaker|path|text`."
    )


def alike(one: str, other: str) -> bool:
    words, others = (set(re.findall(r"\w+", text.lower())) for text in (one, other))
    return not other or 2 * len(words & others) >= max(len(words), len(others))


def guess_name(column: Sequence[str]) -> str:
    """A speaker is one plain word, or a name that recurs."""
    if all(map(LANGUAGE.fullmatch, column)):
        return "language"
    plain = all(re.fullmatch(r"[\w-]*", value, re.ASCII) for value in column)
    recurs = 2 * len(set(column)) <= len(column) and not re.search(r"[.!?。]", "".join(column))
    return "speaker" if plain or recurs else "text"


def guess_header(rows: list[list[str]], path: Path) -> list[str]:
    """Name the columns of a file that does not. The recording comes first."""
    width, longer = max(map(len, rows)), [row for row in rows if len(row) > 2]
    if width <= 2:
        return ["path", "text"]
    # LJSpeech's third column is its second with the numbers spelt out.
    if width == 3 and 2 * sum(alike(*row[1:]) for row in longer) > len(longer):
        return ["path", "text", "normalized"]
    whole = [row[1:] for row in rows if len(row) == width]
    names = [*map(guess_name, zip(*whole, strict=True))]
    # A row may lack its last field, but most that do show a separator in the others' text.
    if 2 * len(whole) > len(rows) and "text" in names and len(set(names)) == len(names):
        return ["path", *names]
    raise InputError(
        f"{path}: cannot tell which field is the text in {max(rows, key=len)}. Write `id|text`, "
        "or begin with a header such as `id|speaker|text`."
    )


def trimmed(row: list[str]) -> list[str]:
    while len(row) > 2 and not row[-1]:
        row = row[:-1]
    return row


def read_rows(lines: list[str], separator: str, head: list[str], path: Path) -> list[list[str]]:
    written = [(line, trimmed(row)) for line, row in split_fields(lines, separator, path)]
    if separator == "|":
        around = [trimmed(split_around_text(line)) for line, _ in written]
        width = len(head) or mode(map(len, around))
        written = [
            (line, other if len(row) > width >= len(other) else row)
            for (line, row), other in zip(written, around, strict=True)
        ]
    for line, row in written:
        if head and len(row) > len(head):
            raise InputError(
                f"{path}: `{line[:60]}` has more fields than the header. "
                "Use a separator that no text holds, such as a tab."
            )
    return [row for line, row in written if column_names(line, separator) != head]


def read_json_lines(lines: list[str], path: Path) -> tuple[list[str], list[list[str]]]:
    """Return the keys as a header, and the values as its rows."""
    records = []
    for line in lines:
        try:
            records.append(dict(json.loads(line).items()))
        except (ValueError, AttributeError):
            raise InputError(f"{path}: the line `{line[:60]}` is no JSON object.") from None
    keys = [*dict.fromkeys(key for record in records for key in record)]
    rows = [["" if r.get(key) is None else str(r[key]) for key in keys] for r in records]
    return column_names("\n".join(keys), "\n"), rows


def read_separated(
    lines: list[str], is_audio: IsAudio, path: Path
) -> tuple[list[str], list[list[str]]]:
    start, separator, head = find_start(lines, is_audio, path)
    rows = read_rows(lines[start:], separator, head, path)
    if stray := [row[0] for row in rows if len(row) == 1 and not is_audio(row[0])]:
        raise InputError(
            f"{path}: the line `{stray[0][:60]}` is no row. Keep each text on its row's line."
        )
    return head or guess_header(rows, path), rows


def read_metadata(path: Path, is_audio: IsAudio) -> Iterator[tuple[str, str, str]]:
    """Yield each row's recording, speaker and text."""
    lines = [line for line in read_text(path).split("\n") if not is_blank(line)]
    if path.suffix.lower() == ".jsonl":
        head, rows = read_json_lines(lines, path)
    else:
        head, rows = read_separated(lines, is_audio, path)
    if not (texts := find_columns(head, TEXTS, path)):
        raise InputError(f"{path}: the header names no column `text`, `transcript` or `sentence`.")
    rows = [row + [""] * len(head) for row in rows]
    speakers, named = (find_columns(head, names, path) for names in (SPEAKERS, RECORDINGS))
    others = [n for n in range(len(head)) if n not in (*texts, *speakers)]
    audio = next((n for n in (*named, *others) if any(is_audio(row[n]) for row in rows)), 0)
    for row in rows:
        text = next(filter(None, (row[n] for n in texts)), "")
        yield row[audio], row[speakers[0]] if speakers else "", text
