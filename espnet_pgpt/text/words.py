"""Text as a list of words and the punctuation after each."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

from espnet_pgpt.constants import HAN
from espnet_pgpt.errors import InputError
from espnet_pgpt.text.marks import COMMA, MARKS, QUESTION, kind_of_question, mark_of
from espnet_pgpt.text.normalize import is_mandarin, normalize
from espnet_pgpt.text.sentences import SPELT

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
    """An English word in lower case, or a run of Chinese characters, or sounds in braces."""

    text: str
    language: str
    mark: str = ""  # one of `MARKS`, if punctuation follows


def normalized_pieces(text: str) -> Iterator[tuple[str | None, str]]:
    """Yield each piece with the name of its kind in `PIECES`."""
    mandarin = is_mandarin(SPELT.sub("", text))
    for plain, spelt in zip_longest(SPELT.split(text), SPELT.findall(text)):
        yield from ((m.lastgroup, m[0]) for m in PIECES.finditer(normalize(plain, mandarin)))
        if spelt:
            yield "zh" if re.fullmatch(r"\{(\s*[a-zü]+[1-5])+\s*\}", spelt) else "en", spelt


def find_words(text: str) -> list[Word]:
    """Normalise and split `text`. What would have to be dropped is an error."""
    words: list[Word] = []
    for kind, piece in normalized_pieces(text):
        if kind in ("en", "zh"):
            words.append(Word(piece, kind))
        elif kind == "pause":
            for word in words[-1:]:
                mark = max(word.mark or COMMA, mark_of(piece), key=MARKS.index)
                words[-1] = replace(word, mark=mark)
        elif not (unicodedata.category(piece).startswith("P") or piece in UNSPOKEN_SIGNS):
            name = unicodedata.name(piece, "a control character").lower()
            raise InputError(f"Cannot say {piece!r} ({name}). Spell it out or remove it.")
    return list(with_kinds_of_question(words))


def with_kinds_of_question(words: list[Word]) -> Iterator[Word]:
    clauses: list[list[str]] = [[]]
    for word in words:
        clauses[-1].append(word.text)
        yield replace(word, mark=kind_of_question(clauses)) if word.mark == QUESTION else word
        if word.mark:
            clauses = [*clauses[-3:], []] if word.mark == COMMA else [[]]


def split_words(text: str) -> list[Word]:
    """As `find_words`, for a text that must have some."""
    if not (words := find_words(text)):
        raise InputError("The text has no words to say.")
    return words
