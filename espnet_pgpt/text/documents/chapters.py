"""Where a document's chapters begin: by its table of contents, or else by its headings."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from espnet_pgpt.text import numbers
from espnet_pgpt.text.abbreviations import REGNAL_NAMES, one_of
from espnet_pgpt.text.documents.document import PAUSES, Block, Chapter, has_words
from espnet_pgpt.text.normalize.patterns import ROMAN

PART = "part|book|volume"
LABEL = (
    rf"(?i:{PART}|chapter|act|canto|stave|letter|story|adventure|lecture|lesson)"
    rf"|(?!(?i:{one_of(REGNAL_NAMES)}) )[A-Z]{{4,}}(?= {ROMAN}\. \w)"
)
NUMBER = (
    rf"\d+|(?i:{ROMAN}|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:-\w+)?)"
)
NUMBERED = re.compile(rf"({LABEL}) ({NUMBER})\b(?:\.?$|[.:\u2014]? ?[A-Z\u2014\"“-])")
"""A heading such as `Chapter 2`, or `ADVENTURE I. THE LOST KEY`."""
NUMERAL = re.compile(rf"^((?:{LABEL}) )?(?!C$)({ROMAN})(?=$|[.:\u2014](?! ?[A-Z]\.))")
ONLY_NUMBER = re.compile(rf"(?:(?:{LABEL}) )?(?:{NUMBER})\.?")
CONTENTS = re.compile(r"(?i)(?:table of )?contents\b")

BULK = 2 / 3
"""An entry with over this share of the text is the book itself, and holds its chapters."""


class Entry(NamedTuple):
    start: int  # the number of its first block
    depth: int
    title: str


def with_figures(heading: str) -> str:
    """A heading's `I` is a numeral, where a sentence's is a pronoun."""
    return NUMERAL.sub(lambda match: (match[1] or "") + numbers.roman(match[2]), heading)


def outermost(entries: Sequence[Entry], ends: Sequence[int], stop: int) -> Iterator[Entry]:
    """Leave out a chapter's sections. `ends` counts the characters before each block."""
    groups: list[list[Entry]] = []
    for entry in entries:
        if not groups or entry.depth <= groups[-1][0].depth:
            groups.append([])
        groups[-1].append(entry)
    for (own, *inner), after in itertools.zip_longest(groups, groups[1:]):
        end = after[0].start if after else stop
        is_bulk = ends[end] - ends[own.start] > BULK * ends[-1] and not NUMBERED.match(own.title)
        yield own
        if len(inner) > 1 and (is_bulk or re.match(rf"(?i)(?:{PART}) ", own.title)):
            yield from outermost(inner, ends, end)


def split_chapters(blocks: Sequence[Block], entries: Sequence[Entry]) -> list[Chapter]:
    """`entries` are in the order of the text."""
    ends = [0, *itertools.accumulate(len(block.text) for block in blocks)]
    titles = {0: ""} | {e.start: e.title for e in outermost(entries, ends, len(blocks))}
    spans = itertools.pairwise([*titles, len(blocks)])
    chapters = (Chapter(titles[start], blocks[start:end]) for start, end in spans)
    return [chapter for chapter in chapters if has_words(chapter.blocks)]


def key(title: str) -> str:
    match = NUMBERED.match(title)
    return (f"{match[1]} {match[2]}" if match else title).lower()


def headings(blocks: Sequence[Block]) -> Iterator[Entry]:
    """A number takes the name below it. What a table of contents lists is no heading there."""
    last = {key(block.text): place for place, block in enumerate(blocks) if block.level}
    listed: list[str] | None = None
    name = -1
    for place, (block, after) in enumerate(itertools.pairwise([*blocks, Block("")])):
        if CONTENTS.match(block.text):
            listed = []
        elif block.level and listed is not None:
            is_listed = last[own := key(block.text)] > place and own not in listed[:1]
            listed = [*listed[:1], own] if is_listed else None
        if not block.level or listed or place == name:
            continue
        is_name = after.pause == PAUSES["heading"] and not NUMBERED.match(after.text)
        if ONLY_NUMBER.fullmatch(block.text) and is_name and not ONLY_NUMBER.fullmatch(after.text):
            name = place + 1
        yield Entry(place, block.level, block.text + f" {after.text}" * (name > place))


def split_at_headings(blocks: Sequence[Block]) -> list[Chapter]:
    """A heading with no text of its own goes with the next."""
    chapters: list[Chapter] = []
    above: list[Block] = []
    for chapter in split_chapters(blocks, list(headings(blocks))):
        above += chapter.blocks
        if has_words(block for block in chapter.blocks if not block.level):
            chapters.append(Chapter(chapter.title, above))
            above = []
    return [*chapters, Chapter(above[0].text, above)] if above else chapters
