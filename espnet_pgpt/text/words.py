"""Text as a list of words and the pauses between them."""

import re
import unicodedata
from dataclasses import dataclass, replace

from espnet_pgpt.errors import InputError
from espnet_pgpt.text.normalize import HAN, normalize

PIECES = re.compile(
    rf"""(?P<en>[a-z]+(?:'[a-z]+)*)
    | (?P<zh>[{HAN}]+)
    | (?P<pause>[.,;:!?()\[\]。、\u2013\u2014\u2015] | --+ | \s-\s | \n\s*\n)
    | (?P<other>\S)""",
    re.VERBOSE,
)
UNSPOKEN_SIGNS = "`^~|"


@dataclass(frozen=True)
class Word:
    """An English word in lower case, or a run of Chinese characters."""

    text: str
    language: str
    pause: bool = False  # punctuation follows


def split_words(text: str) -> list[Word]:
    """Normalise and split `text`. What would have to be dropped, or no word at all, is an error."""
    words: list[Word] = []
    for piece in PIECES.finditer(normalize(text)):
        if piece.lastgroup in ("en", "zh"):
            words.append(Word(piece[0], piece.lastgroup))
        elif piece.lastgroup == "pause":
            words[-1:] = [replace(word, pause=True) for word in words[-1:]]
        elif not (unicodedata.category(piece[0]).startswith("P") or piece[0] in UNSPOKEN_SIGNS):
            name = unicodedata.name(piece[0], "a control character").lower()
            raise InputError(f"Cannot say {piece[0]!r} ({name}). Spell it out or remove it.")
    if not words:
        raise InputError("The text has no words to say.")
    return words
