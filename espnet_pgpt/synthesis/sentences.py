"""Cutting a long text into passages of the length that the AR was trained on."""

from collections.abc import Iterator

from espnet_pgpt.constants import PAUSE, SPACE

MAX_SYMBOLS = 200
"""About twelve seconds of speech."""


def passages(ids: list[int], limit: int = MAX_SYMBOLS) -> Iterator[list[int]]:
    """Yield texts of at most `limit` symbols between their two pauses.

    A cut falls on the last pause that fits, or else on the last space, or else within a word.
    """
    start, end = 1, len(ids) - 1
    while end - start > limit:
        reach = range(start + limit, start, -1)
        gaps = (place for gap in (PAUSE, SPACE) for place in reach if ids[place] == gap)
        cut = next(gaps, start + limit)
        yield [PAUSE, *ids[start:cut], PAUSE]
        start = cut + (ids[cut] in (PAUSE, SPACE))
    yield [PAUSE, *ids[start:end], PAUSE]
