"""Cutting written text into the pieces that are spoken one at a time."""

import re
from collections.abc import Iterator

from espnet_pgpt.text.abbreviations import BEFORE_NAMES, BEFORE_NUMBERS, OTHERS

LONGEST = 170
"""Characters, or about eleven seconds. A Chinese character counts as `HAN_WIDTH` of them."""
HAN_WIDTH = 4

CLOSERS = "\"'”’»)\\]」』）"
END = re.compile(
    rf"(?<![.!?…])[.!?…]++[{CLOSERS}]*+(?=\s++[^a-z])|[。！？]+[{CLOSERS}]*|\n[^\S\n]*\n"
)
ABBREVIATED = re.compile(
    rf"(?i)\b(?:{'|'.join([*BEFORE_NAMES, *OTHERS, 'st'])}|(?<!['’])[a-z])\.(?=\s)"
    rf"|\b(?:{'|'.join(BEFORE_NUMBERS)})\.(?=\s+\d)"
)
CUTS = [
    re.compile(rf"[;:,\u2013\u2014][{CLOSERS}]*\s|[，；：、\u2014]"),
    re.compile(r"(?<![\d.])\s(?!\d)"),  # a number stays with its unit
    re.compile(r"\s"),
    re.compile(r"\D(?![\d%])"),
]
SPELT = re.compile(r"\{[^{}]*\}")


def reach(sentence: str, start: int) -> int:
    """Return where a piece that begins at `start` must end at the latest."""
    width = 0
    for place, character in enumerate(sentence[start : start + LONGEST], start):
        width += HAN_WIDTH if character >= "\u3400" else 1
        if width > LONGEST:
            return place
    return start + LONGEST


def shorten(sentence: str) -> Iterator[str]:
    """Cut at punctuation, or else between words, and never so as to leave a stub."""
    solid = SPELT.sub(lambda match: "0" * len(match[0]), sentence)
    start = 0
    while (end := reach(sentence, start)) < len(sentence):
        size = end - start
        end = min(end, len(sentence) - size // 5)
        places = ([m.end() for m in cut.finditer(solid, start + size // 4, end)] for cut in CUTS)
        end = next(filter(None, places), [end])[-1]
        yield sentence[start:end].strip()
        start = end
    yield sentence[start:].strip()


def split_sentences(text: str) -> Iterator[str]:
    """Yield all of `text` in order, with each run of white space as one space."""
    text, start = "\n".join(text.splitlines()), 0
    unfinished = {match.end() for match in ABBREVIATED.finditer(text)}
    ends = [match.end() for match in END.finditer(text) if match.end() not in unfinished]
    for end in [*ends, len(text)]:
        yield from filter(None, shorten(" ".join(text[start:end].split())))
        start = end
