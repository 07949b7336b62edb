"""The user's own readings of words and phrases."""

import csv
import re
import unicodedata
from collections.abc import Iterable

from espnet_pgpt.constants import HAN
from espnet_pgpt.errors import InputError
from espnet_pgpt.text.sentences import SPELT
from espnet_pgpt.text.spelling import in_braces, language_of_sounds

LETTER = rf"[^\W_{HAN}]"
START = re.compile(rf"{SPELT.pattern}|{LETTER}+|\S")
HEADER = re.compile(
    r"(?i)(?:word|name|term|text|written|grapheme)s?\W+"
    r"(?:reading|pronunciation|phoneme|sound|spoken|alias)s?\W*"
)
SEPARATORS = "\t|=;,:"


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


def split_entry(line: str) -> list[str]:
    """Split at the line's first kind of separator or, as in CMUdict, at its first space."""
    separator = next((sign for sign in SEPARATORS if sign in line), None)
    if separator is None:
        return line.split(maxsplit=1)
    written, *rest = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [" ".join(written.split()), separator.join(filter(None, rest)).strip()]


def parse_lexicon(text: str, name: object) -> Lexicon:
    """Read a line for each entry. A header, and any title above it, are passed over."""
    lines = [line.strip() for line in text.splitlines()]
    first = next(
        (n + 1 for n, line in enumerate(lines[:5]) if HEADER.fullmatch(line.strip('"'))), 0
    )
    entries: dict[str, str] = {}
    for number, line in enumerate(lines[first:], first + 1):
        if not line.strip(f' "{SEPARATORS}') or line.startswith(("# ", ";;;")):
            continue
        try:
            written, reading = [*split_entry(line), ""][:2]
            if not written or not reading:
                raise InputError("Write a word, a tab or `=`, and its reading.")
            if reading.startswith("{") and not language_of_sounds(reading.strip("{}")):
                raise InputError(f"{reading} is neither ARPAbet with its stress nor pinyin.")
            language_of_sounds(reading)
            if entries.setdefault(written, reading) != reading:
                raise InputError(f"{written} already has another reading.")
        except (InputError, csv.Error) as error:
            raise InputError(f"{name}, line {number}: {error}") from error
    return Lexicon(entries.items())
