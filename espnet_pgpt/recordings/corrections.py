"""`transcripts.txt`, which a person may correct. What differs from our version always stays."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe.outputs import read_record, write_record
from espnet_pgpt.utils.files import file_state, read_text, write_text

TRANSCRIPTS, STORE = Path("transcripts.txt"), Path(".transcripts")
RECORD = STORE / "written.json"

HEADER = [
    "# Each line is a clip's id and its text. Hear them in review/index.html.",
    "# Correct any text, or delete it to leave the clip out. Then run run.sh again.",
]
ID = re.compile(r"\w+-[\w.-]*-\d{8}-\d{8}")
ROW = re.compile(rf'\s*"?({ID.pattern})(?![\w.-])"?\s*([|,;]?)(.*)')


def text_of(line: str, row: re.Match[str]) -> str:
    """Undo what a spreadsheet adds: empty cells, and quotes around a cell or the whole line."""
    text = row[3].strip().rstrip(row[2])
    if line.lstrip().startswith(f'"{row[1]} '):
        text = f'"{text.rstrip(",;")}'
    elif not (row[2] or "\t" in line or line.lstrip().startswith('"')):
        return " ".join(text.split())
    cell = re.fullmatch(r'"((?:[^"]|"")*)"', text)
    return " ".join((cell[1].replace('""', '"') if cell else text).split())


def read_transcripts(path: Path) -> tuple[dict[str, str], list[str]]:
    """Return the texts by id, and the comments. What stands above the first id is one too."""
    texts, comments = dict[str, str](), []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if row := ROW.fullmatch(line):
            text = text_of(line, row)
            if texts.setdefault(row[1], text) != text:
                raise InputError(f"{path}, line {number}: {row[1]} has two lines. Delete one.")
        elif line.lstrip(' "').startswith("#"):
            comments.append(line)
        elif line.strip(' \t|,;"'):
            if texts or re.search(r"\d{7}", line):
                raise InputError(
                    f"{path}, line {number}: `{line[:60]}` does not begin with a clip's id. "
                    "Keep each text on one line, after its id."
                )
            comments.append(f"# {line}")
    return texts, comments


def is_written() -> bool:
    """A file that is missing or blank is written anew."""
    return TRANSCRIPTS.exists() and bool(read_text(TRANSCRIPTS).strip())


def corrections() -> dict[str, str]:
    """Return the texts that a person has changed or added, and "" for the lines they deleted."""
    if not is_written():
        return {}
    ours, texts = (read_record(RECORD) or {}).get("texts", {}), read_transcripts(TRANSCRIPTS)[0]
    changed = {key: text for key, text in texts.items() if text != ours.get(key)}
    return changed | dict.fromkeys(ours.keys() - texts.keys(), "")


def changes() -> dict[str, object]:
    """Return what calls for preparing the data again, which its corpus's digest does not show."""
    if not (record := read_record(RECORD)):
        return {str(TRANSCRIPTS): file_state(TRANSCRIPTS)} if TRANSCRIPTS.exists() else {}
    states = {path: list(file_state(path) or ()) for path in record["recordings"]}
    found: dict[str, object] = {p: s for p, s in states.items() if s != record["recordings"][p]}
    return found | (corrections() if is_written() else {str(TRANSCRIPTS): None})


def merge(proposed: Mapping[str, str], recordings: Iterable[Path]) -> dict[str, str]:
    """Write the `proposed` texts to the file, but for its corrections. Return those."""
    corrected = corrections()
    found, comments = read_transcripts(TRANSCRIPTS) if is_written() else (None, HEADER)
    if (texts := {**proposed, **corrected}) != found:
        lines = (f"{key} {text}".strip() for key, text in sorted(texts.items()))
        write_text(TRANSCRIPTS, "".join(f"{line}\n" for line in (*comments, *lines)))
    states = {str(path): file_state(path) for path in recordings}
    write_record(RECORD, {"texts": {**proposed, **dict.fromkeys(corrected)}, "recordings": states})
    return corrected
