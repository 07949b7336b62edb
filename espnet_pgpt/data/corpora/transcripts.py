"""Transcripts that a recognizer made, and their faults."""

import re
from typing import NamedTuple

from espnet_pgpt.constants import HAN

WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}]+(?:['’]\w+)?")
STRAY = re.compile(rf"[^\W\x00-\u024f{HAN}\uff10-\uff5a]|\ufffd")
"""A letter that is neither Latin nor Chinese."""

LOOP = re.compile(r"(?:^| )(?:(\S+ )\1{5}|((?:\S+ ){2,10}?)\2{3})")
"""A word six times running, or a phrase four times."""

DIGITS = re.compile(r"\d{12}")
WORDS_A_MINUTE = 20, 600
MAX_CHARACTERS = 2000


class Heard(NamedTuple):
    text: str
    confidence: float  # the geometric mean of its tokens' probabilities
    no_speech: float  # the probability that the clip has none
    language: float  # the probability that any speech is in the language asked for


def fault_in(text: str, language: str, seconds: float) -> str | None:
    """Return why a transcript should not be trusted, if there is a reason."""
    if len(text) > MAX_CHARACTERS:
        return "too many words for its length"
    if not (words := WORD.findall(text.lower())):
        return "no words"
    if STRAY.search(text):
        return "stray script"
    if bool(re.search(f"[{HAN}]", text)) != (language == "zh"):
        return "another language"
    if DIGITS.search(text):
        return "long run of digits"
    if LOOP.search(" ".join(words) + " "):
        return "repetition loop"
    if 60 * len(words) < WORDS_A_MINUTE[0] * seconds:
        return "too few words for its length"
    if 60 * len(words) > WORDS_A_MINUTE[1] * seconds:
        return "too many words for its length"
    return None
