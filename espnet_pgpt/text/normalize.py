"""Text normalisation: written text to words and punctuation, in either language."""

import re

from espnet_pgpt.constants import HAN
from espnet_pgpt.text.characters import fold
from espnet_pgpt.text.english_rules import LETTERS_AND_SIGNS, normalize_english
from espnet_pgpt.text.mandarin_rules import normalize_mandarin
from espnet_pgpt.text.rules import rewrite


def is_mandarin(text: str, default: bool = False) -> bool:
    """Tell whether Chinese characters are at least as many as English words, units aside."""
    characters = len(re.findall(f"[{HAN}]", text))
    words = len(re.findall(r"(?<![A-Za-z\d/°.])[A-Za-z]+", text))
    return characters >= words if characters or words else default


def normalize(text: str, mandarin: bool) -> str:
    """Spell out figures, signs and abbreviations. Words keep their case."""
    text = " ".join(fold(text).split())
    if mandarin:
        return rewrite(normalize_mandarin(text), LETTERS_AND_SIGNS)
    return normalize_english(text)
