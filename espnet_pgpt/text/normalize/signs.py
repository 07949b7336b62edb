"""Rules for initials and for signs that have an English name."""

from espnet_pgpt.text import abbreviations as short
from espnet_pgpt.text.abbreviations import one_of
from espnet_pgpt.text.normalize.rules import Rule
from espnet_pgpt.text.numbers import letters


def is_plain_word(name: str) -> bool:
    return name.lower() in ("and", "or", "he", "she", "his", "her", "him") or len(name) == 1


LETTERS_AND_SIGNS: list[Rule] = [
    (r"(?<![\w.])((?:[A-Za-z]\.){2,}+|(?:[A-Za-z]\.)+[A-Za-z]\b(?!\.))(?!\w)", letters),
    (r"(?<![\w.'])((?:[A-Z]\. ){2,}|(?<=[a-z] )(?!I)[A-Z]\. |^[A-Z]\. )(?=[A-Z][a-z])", letters),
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

COMPARISONS: list[Rule] = [
    (r"(?<=[\w)%] )<(?= [\w($-])|(?<!<)< ?(?=[$-]?\.?\d)|(?<=\b\w)<(?=\w\b(?!>))", " less than "),
    (
        r"(?<=[\w)%] )>(?= [\w($-])|(?<![^\s(\d])>(?=[$-]?\.?\d)|(?<=\b\w)(?<!<.)>(?=\w\b)",
        " greater than ",
    ),
]
"""Any other `<` and `>` are brackets."""
