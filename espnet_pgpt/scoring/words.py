"""Transcripts as words, and which of them a recognizer got wrong."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from espnet_pgpt.constants import HAN

type Kind = Literal["correct", "substituted", "deleted", "inserted"]


class Edit(NamedTuple):
    kind: Kind
    said: str  # the text's word; empty if one was inserted
    heard: str  # the recognizer's; empty if one was deleted


def normalize_mandarin(text: str) -> str:
    import wetext  # loads its grammars on import

    with suppress(AssertionError):  # how it reports text that its grammar rejects
        return wetext.normalize(text, lang="zh", traditional_to_simple=True)
    return text


def characters(text: str) -> list[str]:
    """Split Mandarin into simplified characters, with its figures spelt out, and English words."""
    return re.findall(rf"[{HAN}]|[^\W_{HAN}]+", normalize_mandarin(text).lower())


def plain_words(text: str, language: str) -> list[str]:
    """Split as Seed-TTS does, which drops signs without leaving a space, but for apostrophes."""
    kept = "".join(c for c in text if c == "'" or unicodedata.category(c)[0] not in "PS")
    if language == "en":
        return kept.lower().split()
    return list("".join(re.sub(f"[{HAN}]+", lambda run: normalize_mandarin(run[0]), kept).split()))


def align(said: Sequence[str], heard: Sequence[str]) -> list[Edit]:
    """Return a shortest way from one to the other."""
    costs = [list(range(len(heard) + 1))]
    for word in said:
        above, row = costs[-1], [len(costs)]
        for n, other in enumerate(heard):
            row.append(min(above[n] + (word != other), above[n + 1] + 1, row[n] + 1))
        costs.append(row)
    edits, i, j = [], len(said), len(heard)
    while i or j:
        if i and j and costs[i][j] == costs[i - 1][j - 1] + (said[i - 1] != heard[j - 1]):
            i, j = i - 1, j - 1
            edits.append(
                Edit("correct" if said[i] == heard[j] else "substituted", said[i], heard[j])
            )
        elif i and costs[i][j] == costs[i - 1][j] + 1:
            i -= 1
            edits.append(Edit("deleted", said[i], ""))
        else:
            j -= 1
            edits.append(Edit("inserted", "", heard[j]))
    return edits[::-1]
