"""Transcripts as words, and which of them a recognizer got wrong."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Literal, NamedTuple

import jiwer

from espnet_pgpt.constants import HAN

type Kind = Literal["correct", "substituted", "deleted", "inserted"]

KINDS: dict[str, Kind] = {
    "equal": "correct",
    "substitute": "substituted",
    "delete": "deleted",
    "insert": "inserted",
}
"""By jiwer's names."""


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


def count_tones(said: Sequence[str], heard: Sequence[str]) -> tuple[int, int]:
    """Return how many syllables were heard but for their tone, and how many with any tone."""
    from pypinyin import Style, lazy_pinyin  # loads its dictionaries on import

    def syllables(words: Sequence[str]) -> list[str]:
        text = "".join(words)
        return lazy_pinyin(
            text, Style.TONE3, "ignore", neutral_tone_with_five=True, tone_sandhi=True
        )

    ours, theirs = syllables(said), syllables(heard)
    reference, hypothesis = (" ".join(s[:-1] for s in own) for own in (ours, theirs))
    wrong = [
        ours[chunk.ref_start_idx + n] != theirs[chunk.hyp_start_idx + n]
        for chunk in jiwer.process_words(reference, hypothesis).alignments[0]
        if chunk.type == "equal"
        for n in range(chunk.ref_end_idx - chunk.ref_start_idx)
    ]
    return sum(wrong), len(wrong)


def align(said: Sequence[str], heard: Sequence[str]) -> list[Edit]:
    """Return the Levenshtein alignment of a reference and a hypothesis, word by word."""
    (chunks,) = jiwer.process_words(" ".join(said), " ".join(heard)).alignments
    return [
        Edit(KINDS[chunk.type], *pair)
        for chunk in chunks
        for pair in zip_longest(
            said[chunk.ref_start_idx : chunk.ref_end_idx],
            heard[chunk.hyp_start_idx : chunk.hyp_end_idx],
            fillvalue="",
        )
    ]
