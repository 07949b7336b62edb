"""`transcripts.txt`, which a person may correct. What differs from our version is an edit."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from espnet_pgpt.data.pauses import Span
from espnet_pgpt.errors import InputError
from espnet_pgpt.recordings.cuts import stored_spans
from espnet_pgpt.recordings.store import STORE, Stretch
from espnet_pgpt.utils.files import read_text, write_text
from espnet_pgpt.utils.ownership import read_record, write_record

TRANSCRIPTS, RECORD = Path("transcripts.txt"), STORE / "written.json"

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
            text, before = text_of(line, row), texts.get(row[1], "")
            if text and before and text != before:
                raise InputError(f"{path}, line {number}: {row[1]} has two lines. Delete one.")
            texts[row[1]] = text or before  # a line with a text brings a deleted clip back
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


class Transcripts:
    """The file, and every edit ever made in it. Opening takes in the new ones.

    Attributes:
        edits: By the key of the speech that was edited, the oldest first. "" is a deletion.
        keys: That of each id, when it was last a clip's.
        unknown: The lines whose id was never a clip's.
    """

    def __init__(self, digests: Mapping[str, str]) -> None:
        """Take the recordings' `digests` by their ids."""
        record = read_record(RECORD) or {}
        self.edits: dict[str, str] = record.get("edits", {})
        self.keys: dict[str, str] = record.get("keys", {})
        self.unknown: dict[str, str] = {}
        ours = record.get("texts", {})
        written = TRANSCRIPTS.exists() and read_text(TRANSCRIPTS).strip()  # if not, it is anew
        self.texts, self.comments = read_transcripts(TRANSCRIPTS) if written else ({}, HEADER)
        lines = dict.fromkeys(ours if written else (), "") | self.texts
        changed = {name: text for name, text in lines.items() if text != ours.get(name)}
        spans = stored_spans() if changed.keys() - self.keys.keys() else {}
        for name, text in sorted(changed.items(), key=lambda line: not line[1]):
            keys = [self.keys[name]] if name in self.keys else guess_keys(name, digests, spans)
            if not keys or (text and keys[1:]):
                self.unknown[name] = text
                continue
            for key in keys:
                self.edits.pop(key, None)
                self.edits[key] = text
            self.keys[name] = keys[0]
        taken = {name: text for name, text in lines.items() if name not in self.unknown}
        if changed:
            self.save(taken)

    def save(self, texts: Mapping[str, str]) -> None:
        write_record(RECORD, {"texts": texts, "keys": self.keys, "edits": self.edits})

    def write(self, texts: Mapping[str, str], keys: Mapping[str, str]) -> None:
        """Give the file these `texts` by id. `keys` has those of all clips, used or not."""
        if (lines := {**self.unknown, **texts}) != self.texts:
            rows = (f"{name} {text}".strip() for name, text in sorted(lines.items()))
            write_text(TRANSCRIPTS, "".join(f"{line}\n" for line in (*self.comments, *rows)))
        self.keys |= keys
        self.save(texts)


def guess_keys(
    name: str, digests: Mapping[str, str], spans: Mapping[Span, Sequence[str]]
) -> list[str]:
    """Release 0.5.0 noted no keys. An id's times tell its recording, though that was renamed."""
    recording, span = Stretch.named(name)
    found = spans.get(span, ())
    own = [digest for digest in found if digest == digests.get(recording)]
    return [str(Stretch(digest, span)) for digest in own or found]
