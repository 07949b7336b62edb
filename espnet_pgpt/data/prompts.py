"""The fixed prompts of test and validation sets."""

import itertools
import re
import zlib
from collections.abc import Iterator, Sequence

CHAPTER = re.compile(r"[^-_]+[-_]([^-_]+)[-_]")
"""An id's second field, if a third follows: the chapter in LibriSpeech and LibriTTS."""


def chapter(key: str) -> str:
    return match[1] if (match := CHAPTER.match(key)) else ""


def fixed_prompts(keys: Sequence[str]) -> Iterator[int]:
    """Yield the place of each one's prompt among a speaker's sorted ids. Its id is the seed.

    The next sentence of the same sitting would flatter similarity, so the prompt is from another
    chapter and no neighbour, as far as the speaker has one. An only utterance gets itself.
    """
    start = 0
    for _, run in itertools.groupby(keys, chapter):
        end = start + len(list(run))
        for own in range(start, end):
            before, after = max(own - 1, 0), min(own + 2, len(keys))
            barred = [(min(start, before), max(end, after)), (start, end), (before, after)]
            ranges = (range(*pair) for pair in [*barred, (own, own + 1), (0, 0)])
            skipped = next(places for places in ranges if len(places) < len(keys))
            drawn = zlib.crc32(keys[own].encode()) % (len(keys) - len(skipped))
            yield drawn + len(skipped) * (drawn >= skipped.start)
        start = end
