"""What is left of a file when its markup is gone: chapters of blocks, and how to say each."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from espnet_pgpt.constants import HAN
from espnet_pgpt.errors import InputError
from espnet_pgpt.text import english
from espnet_pgpt.text.lexicon import Lexicon

MAX_CHARACTERS = 5_000_000

PAUSES = {"item": 0.55, "paragraph": 0.8, "heading": 1.2, "scene": 2.0}
"""Seconds of silence after each kind of block."""

BROKEN_WORD = re.compile(r"(?<![^\W\d_])([^\W\d_]++)([-\u2010\u00ad])[^\S\n]*+\n\s*+(?=([a-z]+))")
BROKEN_HAN = re.compile(rf"(?<=[{HAN}，。])[^\S\n]*+\n\s*+(?=[{HAN}])")
COLUMN = re.compile(r"(?<=\d)[^\S\n]*+\n\s*+(?=\d{3}\b)")
"""With a space between them, these figures would be one number."""
FROM_WINDOWS = {code: bytes([code]).decode("cp1252") for code in range(0x91, 0x98)}
"""Quotes and dashes that were converted as if they were Latin-1."""


@dataclass(frozen=True)
class Style:
    """SSML's `voice`, the factors of its `prosody`, and the strength of its `emphasis`."""

    voice: str | None = None
    rate: float = 1.0
    pitch: float = 1.0
    volume: float = 1.0
    emphasis: float = 0.0


PLAIN = Style()


@dataclass(frozen=True)
class Block:
    """A heading, a paragraph or a list item; in SSML, a stretch of one voice.

    With no words it is only its pause.
    """

    text: str
    pause: float = 0.0
    level: int = 0  # of a heading, from 1
    styles: Sequence[Style] = ()  # in SSML, of each character but spaces
    ends_sentence: bool = True


@dataclass(frozen=True)
class Chapter:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    """`ParallelGPT` takes one in place of a text. `read_document` makes it from a file."""

    chapters: Sequence[Chapter]
    sources: Mapping[str, str]  # with their markup, by their name in an EPUB, for line numbers
    title: str = ""
    author: str = ""
    cover: bytes = b""  # a JPEG or a PNG
    lexicon: Lexicon = field(default_factory=Lexicon)
    skip_unspeakable: bool = False


def check_length(characters: int, name: object = "The text") -> None:
    if characters > MAX_CHARACTERS:
        raise InputError(
            f"{name} is too long: the limit is {MAX_CHARACTERS:,} characters. Give it in parts."
        )


def unwrap(text: str) -> str:
    """Join a paragraph's lines, and a word that was hyphenated at the end of one."""

    def join(match: re.Match[str]) -> str:
        start, hyphen, rest = match.groups()
        is_compound = english.is_word(start) and english.is_word(rest) and hyphen != "\u00ad"
        return f"{start}-" if is_compound and not english.is_word(start + rest) else start

    text = COLUMN.sub(", ", unicodedata.normalize("NFC", text).translate(FROM_WINDOWS))
    return " ".join(BROKEN_HAN.sub("", BROKEN_WORD.sub(join, text)).split())


def has_words(blocks: Iterable[Block]) -> bool:
    return any(character.isalnum() for block in blocks for character in block.text)


def without_outer_pauses(chapters: list[Chapter]) -> list[Chapter]:
    """No silence comes before a document's first word, or after its last."""
    if not chapters:
        return []
    first = itertools.dropwhile(lambda block: not block.text, chapters[0].blocks)
    chapters = [replace(chapters[0], blocks=list(first)), *chapters[1:]]
    blocks = list(chapters[-1].blocks)
    for place in reversed(range(len(blocks))):
        blocks[place] = replace(blocks[place], pause=0.0)
        if has_words([blocks[place]]):
            break
    return [*chapters[:-1], replace(chapters[-1], blocks=blocks)]
