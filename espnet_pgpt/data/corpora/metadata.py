"""LJSpeech's `metadata.csv`, as the corpus has it or as a spreadsheet saves it."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from espnet_pgpt.data.fields import SEPARATORS, is_blank, split_fields
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_text

TEXT_HEADS = ("normali", "text", "transcript", "sentence")


def alike(one: str, other: str) -> bool:
    words, others = (set(re.findall(r"\w+", text.lower())) for text in (one, other))
    return not other or 2 * len(words & others) >= max(len(words), len(others))


def find_columns(
    head: list[str], rows: list[list[str]], path: Path
) -> tuple[list[int], int | None]:
    """Return the columns of text, the preferred first, and that of the speaker if there is one."""
    speaker = next((n for n, name in enumerate(head) if n and "speaker" in name), None)
    if texts := [n for part in TEXT_HEADS for n, name in enumerate(head) if n and part in name]:
        return texts, speaker
    if head:
        raise InputError(f"{path}: the header names no column `text`.")
    if max(map(len, rows)) <= 2:
        return [1], None
    # LJSpeech's third column is its second with the numbers spelt out.
    triples = [row for row in rows if len(row) > 2]
    if max(map(len, rows)) == 3 and 2 * sum(alike(*row[1:]) for row in triples) > len(triples):
        return [2, 1], None
    raise InputError(
        f"{path}: cannot tell which field is the text in {triples[0]}. Write `id|text`, "
        "or begin with a header such as `id|speaker|text`."
    )


def read_metadata(path: Path, is_audio: Callable[[str], bool]) -> Iterator[tuple[str, str, str]]:
    """Yield each row's recording, speaker and text, from the first row that names audio."""
    lines = [line for line in read_text(path).split("\n") if not is_blank(line)]
    for start, line in enumerate(lines):  # noqa: B007
        separators = [
            s for s in SEPARATORS if s in line and is_audio(line.partition(s)[0].strip(' "'))
        ]
        if separators:
            break
    else:
        raise InputError(f"{path} has no row whose first field names a recording in its folder.")
    separator, head = separators[0], []
    for line in lines[:start]:
        names = [name.strip(' "').lower() for name in line.split(separator)]
        if any(part in name for name in names[1:] for part in (*TEXT_HEADS, "speaker")):
            head = names
    rows = split_fields(lines[start:], separator, path)
    for row in rows:
        while len(row) > 2 and not row[-1]:
            row.pop()
        if head and len(row) > len(head):
            raise InputError(f"{path}: {row} has more fields than the header. Separate by |.")
    texts, speaker = find_columns(head, rows, path)
    for row in rows:
        row += [""] * max(3, len(head))
        yield (
            row[0],
            row[speaker] if speaker else "",
            next(filter(None, (row[n] for n in texts)), ""),
        )
