"""Text normalisation: written text to words and punctuation, in either language."""

import re

from espnet_pgpt.constants import HAN
from espnet_pgpt.text.characters import fold
from espnet_pgpt.text.normalize.amounts import AMOUNTS
from espnet_pgpt.text.normalize.dates import CODES_AND_DATES
from espnet_pgpt.text.normalize.mandarin import normalize_mandarin
from espnet_pgpt.text.normalize.names import ABBREVIATIONS, ADDRESSES
from espnet_pgpt.text.normalize.rules import rewrite
from espnet_pgpt.text.normalize.signs import COMPARISONS, LETTERS_AND_SIGNS, STAMMERING


def is_mandarin(text: str, default: bool = False) -> bool:
    """Tell whether Chinese characters touch a figure, or are as many as the English words."""
    if re.search(rf"\d[{HAN}]|[{HAN}][<>=]?\d", text):
        return True
    characters = len(re.findall(f"[{HAN}]", text))
    words = len(re.findall(r"(?<![A-Za-z\d/°.])[A-Za-z]+", text))
    return characters >= words if characters or words else default


def normalize(text: str, mandarin: bool) -> str:
    """Spell out figures, signs and abbreviations. Words keep their case."""
    text = " ".join(fold(text).split())
    if mandarin:
        return rewrite(normalize_mandarin(text), LETTERS_AND_SIGNS)
    if re.search(r"\w[.@]\w|://", text):
        text = rewrite(text, ADDRESSES)
    text = rewrite(text, [STAMMERING, *COMPARISONS, *ABBREVIATIONS])
    if re.search(r"\d", text):
        text = rewrite(text, [*CODES_AND_DATES, *AMOUNTS])
    return rewrite(text, LETTERS_AND_SIGNS)
