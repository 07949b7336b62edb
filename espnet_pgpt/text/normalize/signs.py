"""Rules for initials and for signs that have an English name."""

import re

from espnet_pgpt.text import abbreviations as short
from espnet_pgpt.text.abbreviations import one_of
from espnet_pgpt.text.characters import AS_LETTERS, STAMMER
from espnet_pgpt.text.normalize.rules import Rule
from espnet_pgpt.text.numbers import letters


def is_plain_word(name: str) -> bool:
    return name.lower() in ("and", "or", "he", "she", "his", "her", "him") or len(name) == 1


def stammer(starts: str, word: str) -> str | None:
    """`W-where` is one, and `D-Day` is not."""
    parts = starts.split("-")[:-1]
    is_start = all(word.lower().startswith(part.lower()) for part in parts)
    if not is_start or re.match("(?i)day|test|shape|cl(?:amp|ass)|series|rated|axis", word):
        return None
    return " ".join(STAMMER + part for part in parts)


STAMMERING: Rule = (
    r"(?<![\w'-])(?!(?<=[a-z] )[A-Z]-[a-z]{2})"
    r"((?:(?i:[a-z]|[cstw]h|[bcdfgpst][lrt])-)++)(?=([A-Za-z]{2,}|I\b))",
    stammer,
)

LETTERS_AND_SIGNS: list[Rule] = [
    (r"(?<![\w'-])([A-Za-z](?:-[A-Za-z]){2,}+)(?![\w-])", lambda w: " ".join(map(letters, w[::2]))),
    (r"(?<![\w.])((?:[A-Za-z]\.){2,}+|(?:[A-Za-z]\.)+[A-Za-z]\b(?!\.))(?!\w)", letters),
    (r"(?<![\w.'])((?:[A-Z]\. ){2,}|(?<=[a-z,] )(?!I)[A-Z]\. |^[A-Z]\. )(?=[A-Z][a-z])", letters),
    (r"(?<=[A-Za-z])\.(?=[a-z])|(?<![^\s(])\.(?=[a-z]{2})", " dot "),
    (r"([=#+~*_<>^@%$&])\1{2,}|##|<<|>>", " "),  # rules and ornaments
    (r"(?<=\b[A-G])#", " sharp "),
    (r"\b(A)(?=\+|-[a-z]|-(?!\w))", letters),
    (r"(?<=[\w)]) ?\^(?=[a-z]\b|\()", " to the power of "),
    (r"-+>|=>", " → "),
    ("<=", "≤"),
    (">=", "≥"),
    ("!=", "≠"),
    ("==", "="),
    (
        r"\b([A-Za-z]++)/(?=([A-Za-z]+))",
        lambda left, right: left if is_plain_word(left) and is_plain_word(right) else None,
    ),
    (r"(?<=\w)/(?=\w)|(?<![^\s(])/(?=[a-z])", " slash "),
    (f"({one_of(short.SIGNS)})", short.SIGNS.get),
]

OPERAND = rf"(?= [\w($√\u2212{AS_LETTERS}-])"
COMPARISONS: list[Rule] = [
    (rf"(?<=[\w)%] )<{OPERAND}|(?<!<)< ?(?=[$-]?\.?\d)|(?<=\b\w)<(?=\w\b(?!>))", " less than "),
    (
        rf"(?<=[\w)%] )>{OPERAND}|(?<![^\s(\d])>(?=[$-]?\.?\d)|(?<=\b\w)(?<!<.)>(?=\w\b)",
        " greater than ",
    ),
]
"""Any other `<` and `>` are brackets."""
