"""The user's own readings of words and phrases."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from espnet_pgpt.constants import HAN
from espnet_pgpt.errors import InputError
from espnet_pgpt.text.sentences import SPELT
from espnet_pgpt.text.spelling import in_braces, language_of_sounds

LETTER = rf"[^\W_{HAN}]"
START = re.compile(rf"{SPELT.pattern}|{LETTER}+|\S")
WORD_COLUMN = re.compile(r"(?i)\W*(?:word|name|term|text|written|grapheme)s?\W*")
READING_COLUMN = re.compile(r"(?i)\W*(?:reading|pronunciation|phoneme|sound|spoken|alias)s?\W*")
SEPARATORS = "\t|=;,:"
COMMENTS = ("# ", ";;;")


def canonical(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("’", "'")


class Lexicon:
    """Replaces whole words by other words, or by sounds.

    An entry with a capital fits only where the text has one too: `Reading` leaves `reading` alone.
    """

    def __init__(self, entries: Iterable[tuple[str, str]] = ()) -> None:
        self.by_start: dict[str, list[tuple[str, str, bool]]] = {}
        for written, reading in sorted(entries, key=lambda entry: (-len(entry[0]), entry[0])):
            sounds = reading.removeprefix("{").removesuffix("}")
            is_sounds = bool(language_of_sounds(sounds))
            entry = canonical(written), sounds if is_sounds else reading, is_sounds
            self.by_start.setdefault(START.findall(entry[0])[0].lower(), []).append(entry)

    def reading_at(self, text: str, start: re.Match[str]) -> tuple[str, int] | None:
        """Return what the longest entry that fits there says, and where it ends."""
        for written, reading, is_sounds in self.by_start.get(start[0].lower(), []):
            end = start.start() + len(written)
            found = text[start.start() : end]
            fits = found.lower() == written.lower() and (written.islower() or not found.islower())
            if fits and not re.fullmatch(f"{LETTER}{{2}}", text[end - 1 : end + 1]):
                return in_braces(found, reading) if is_sounds else reading, end
        return None

    def apply(self, text: str) -> str:
        if not self.by_start:
            return text
        text, parts, done = canonical(text), [], 0
        for start in START.finditer(text):
            if start.start() >= done and (found := self.reading_at(text, start)):
                parts += [text[done : start.start()], found[0]]
                done = found[1]
        return "".join([*parts, text[done:]])


def separator_of(line: str) -> str:
    return next((sign for sign in SEPARATORS if sign in line.strip()), "")


def split_cells(line: str, separator: str) -> list[str]:
    """With no separator, split at the first space, as in CMUdict."""
    if not separator:
        return line.split(maxsplit=1)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


@dataclass(frozen=True)
class Columns:
    """Where a line has its word and its reading. The last column takes the rest of the line."""

    written: int = 0
    reading: int = 1
    count: int = 2
    separator: str = ""

    def entry(self, line: str) -> tuple[str, str]:
        if self.separator and self.separator in line:
            separator = self.separator
        else:
            separator, line = separator_of(line), line.strip()
        cells = split_cells(line, separator) + [""] * self.count
        cells[self.count - 1] = separator.join(filter(None, cells[self.count - 1 :]))
        written, reading = " ".join(cells[self.written].split()), cells[self.reading].strip()
        if not written or not reading:
            raise InputError("Write a word, a tab or `=`, and its reading.")
        if "\t" in reading and not language_of_sounds(reading.strip("{}")):
            raise InputError("It has more columns than two. Name `word` and `reading` in a header.")
        return written, reading


def find_header(lines: Sequence[str]) -> tuple[int, Columns]:
    """Return how many lines a header and any title above it take, and the columns that it names."""
    for number, line in enumerate(lines[:5], 1):
        if line.lstrip().startswith(COMMENTS):
            continue
        separator = separator_of(line)
        names = line.rstrip(f" {SEPARATORS}").split(separator or None)
        written, reading = (
            next((place for place, name in enumerate(names) if pattern.fullmatch(name)), None)
            for pattern in (WORD_COLUMN, READING_COLUMN)
        )
        if written is not None and reading is not None and (separator or len(names) == 2):
            return number, Columns(written, reading, len(names), separator)
    return 0, Columns()


def parse_lexicon(text: str, name: object) -> Lexicon:
    """Read a line for each entry."""
    lines = text.splitlines()
    first, columns = find_header(lines)
    entries: dict[str, str] = {}
    for number, line in enumerate(lines[first:], first + 1):
        if not line.strip().strip(f' "{SEPARATORS}') or line.lstrip().startswith(COMMENTS):
            continue
        try:
            written, reading = columns.entry(line)
            if reading.startswith("{") and not language_of_sounds(reading.strip("{}")):
                raise InputError(f"{reading} is neither ARPAbet with its stress nor pinyin.")
            language_of_sounds(reading)
            if entries.setdefault(written, reading) != reading:
                raise InputError(f"{written} already has another reading.")
        except (InputError, csv.Error) as error:
            raise InputError(f"{name}, line {number}: {error}") from error
    return Lexicon(entries.items())
