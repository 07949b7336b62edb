"""Citations and the marks of footnotes, which a reader passes over: `night [2].`, `fell.³`."""

import re

from espnet_pgpt.constants import HAN
from espnet_pgpt.text import english
from espnet_pgpt.text.abbreviations import LABELS
from espnet_pgpt.text.homographs import CLASS_OF

RAISED = str.maketrans("0123456789-\u2212n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻ⁿ")
FIGURES = "[⁰¹²³⁴-⁹]++"
FOOTNOTE = re.compile(
    rf"(?:(?<=[^\W\d]{{3}})(?<!\b(?:sin|cos|tan|log|sec))|(?<=\b[12]\d{{3}})|(?<=[.,;:!?%\"'”’])"
    rf"|(?<=[a-z]{{3}}\))|(?<=\b(?:it|is|us|me|he|so|do|go|be|up|on|to|of))|(?<=[{HAN}，。]))"
    rf"{FIGURES}(?:,{FIGURES})*+"
)
"""After anything else, such as `10`, `x` or `km`, raised figures are a power."""

CITATION = re.compile(
    rf"(?:\b([A-Za-z]++)|(?<=[.,;!?%\"”)。，{HAN}])|(?<=\b[12]\d{{3}}))"
    r"((?: ?\[[1-9]\d{0,2}(?:[-\u2013,] ?[1-9]\d{0,2})*+\]|【\d+†[^【】]{0,80}】)++)([.,;:!?]|$)?"
)
NAMING = {"article", "be", "to", "of", "by", "and", "preposition", "as"}
INTRODUCING = {*LABELS, *"see press return returns get gives equals list array interval".split()}
"""After a word of these classes, or one of these words, figures in brackets are meant."""


def without_citation(match: re.Match[str]) -> str:
    word, brackets, end = match[1] or "", match[2], match[3]
    is_meant = CLASS_OF.get(word.lower()) in NAMING or word.lower() in INTRODUCING
    is_index = brackets[0] == "[" and (len(word) == 1 or not english.is_word(word))
    is_inside = brackets[0] == " " and end is None
    return match[0] if word and (is_meant or is_index or is_inside) else word + (end or "")


def without_notes(text: str) -> str:
    text = text if text.isascii() else FOOTNOTE.sub("", text)
    return CITATION.sub(without_citation, text) if "[" in text or "【" in text else text
