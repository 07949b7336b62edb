"""Written text to words and punctuation: numbers and signs as they are said."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from espnet_pgpt.constants import HAN
from espnet_pgpt.errors import InputError
from espnet_pgpt.text import numbers
from espnet_pgpt.text.abbreviations import (
    BEFORE_NAMES,
    BEFORE_NUMBERS,
    CURRENCIES,
    DOTTED,
    MONTHS,
    OTHERS,
    SIGNS,
    UNITS,
)

LETTERS = {"æ": "ae", "œ": "oe", "ß": "ss", "ø": "o", "ł": "l", "ð": "th", "þ": "th", "đ": "d"}
TYPOGRAPHY = {"\u2018": "'", "\u2019": "'", "\u02bc": "'", "\u2212": "-", "\u2044": "/"}
PLAIN = str.maketrans(LETTERS | TYPOGRAPHY)


def one_of(options: Iterable[str]) -> str:
    return f"({'|'.join(map(re.escape, options))})"


def spell(letters: str) -> str:
    return " ".join("ay" if letter == "a" else letter for letter in letters if letter.isalpha())


AMOUNT = r"(?<!\d)(\d{1,3}(?:,\d{3}){1,5}(?!\d)|\d++)(?:\.(\d++))?"
CURRENCY, MONTH = one_of(CURRENCIES), one_of(MONTHS.split())
SCALE = r"( (?:thousand|million|billion|trillion)\b|(?:k|m|bn|b)\b)?"
HALF_OF_DAY = r" ?([ap])(?:\.m\.?|m\b)"

# While the capitals are still there.
CASED_RULES: list[tuple[str, Callable[..., str]]] = [
    (r"(?<=[a-z] )(US|WHO)\b(?= [a-z]|[.,;]|$)", lambda letters: spell(letters.lower())),
    (r"(?<=[a-z] )([A-Z]\w+) St\b(?:\.(?= [a-z]))?", lambda name: f"{name} street"),
    (r"\bSt\.?(?= [A-Z])", lambda: "saint"),
    (r"[™®]", lambda: ""),
]

# In order: each rule sees what the ones before it left.
ENGLISH_RULES: list[tuple[str, Callable[..., str]]] = [
    (rf"(?<!\d )\b{one_of(BEFORE_NAMES)}(?:\.|(?= [a-z]))", BEFORE_NAMES.__getitem__),
    (rf"\b{one_of(OTHERS)}\b\.?", OTHERS.__getitem__),
    (rf"\b{one_of(DOTTED)}\b\.?", DOTTED.__getitem__),
    (rf"\b{one_of(BEFORE_NUMBERS)}\. ?(?=\d)", BEFORE_NUMBERS.__getitem__),
    (r"\b(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])\b", numbers.date),
    (rf"\b{MONTH} +([1-9]|[12]\d|3[01])\b(?![.,:]\d)", lambda m, d: f"{m} {numbers.ordinal(d)}"),
    (
        r"\b(\d{3}-(?:\d{3}-)?\d{4})\b",
        lambda phone: ", ".join(map(numbers.digits, phone.split("-"))),
    ),
    (rf"(?<![\w.%-])-(?=[{''.join(CURRENCIES)}]?\.?\d)", lambda: "minus"),
    (r"(?<=\d)[-\u2013](?=\d)(?<![-\d]\d\d\d\d\d.)(?!\d+-)", lambda: "to"),
    (r"#(?=\d)", lambda: "number"),
    (rf"{CURRENCY} ?{AMOUNT}{SCALE}", numbers.money),
    (rf"{AMOUNT} ?{CURRENCY}", lambda whole, part, sign: numbers.money(sign, whole, part, None)),
    (rf"\b(1[0-2]|0?[1-9])(?:[:.]([0-5]\d))?{HALF_OF_DAY}", numbers.clock),
    (r"\b([01]?\d|2[0-3]):([0-5]\d)(?!\d)", numbers.clock),
    (r"(?<![\d/])(?:(\d{1,3}) )?([1-7])/([2-58])(?![\d/])", numbers.fraction),
    (rf"{AMOUNT} ?{one_of(UNITS)}(?![\w'])", numbers.measure),
    (r"(?<![\d,])(\d[\d,]*+)(?:st|nd|rd|th)\b", numbers.ordinal),
    (r"\b((?:1\d|20)?[1-9]0|(?:1\d|20)00)'?s\b", numbers.decade),
    (r"(?<![\d,.])(1[1-9]\d\d|20\d\d)(?![,.]?\d|%)", numbers.year),
    (r"(?<![\w.])\.(\d+)", lambda decimals: f"point {numbers.digits(decimals)}"),
    (
        r"(?<![\d.])(\d++(?:\.\d++){2,})",
        lambda v: " point ".join(map(numbers.number, v.split("."))),
    ),
    (AMOUNT, numbers.number),
    (r"\b((?:[a-z]\.){2,}+)", spell),
    (r"(?<=[a-z])\.(?=(?:com|org|net|edu|gov|io)\b)", lambda: "dot"),
    (one_of(SIGNS), SIGNS.__getitem__),
]


def fold(text: str) -> str:
    """Lower the case, and drop accents and invisible marks."""
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞²³¹⁰-⁹])", " ", text)  # or 1½ would fold to 11/2
    decomposed = unicodedata.normalize("NFKD", text).lower().translate(PLAIN)
    return "".join(c for c in decomposed if unicodedata.category(c) not in ("Mn", "Cf"))


def rewrite(text: str, pattern: str, say: Callable[..., str]) -> str:
    return re.sub(pattern, lambda match: f" {say(*match.groups())} ", text)


def is_mandarin(text: str) -> bool:
    """Tell whether Chinese characters are at least as many as English words."""
    return len(re.findall(f"[{HAN}]", text)) >= max(1, len(re.findall("[A-Za-z]+", text)))


def normalize(text: str, mandarin: bool) -> str:
    """Spell out numbers and signs, in Mandarin or in English."""
    for pattern, say in CASED_RULES:
        text = rewrite(text, pattern, say)
    text = fold(text)
    if mandarin and re.search(r"\d", text):
        import wetext  # loads its grammars on import

        try:
            text = wetext.normalize(text, lang="zh")
        except AssertionError as error:  # how it reports text that its grammar rejects
            raise InputError(f"Cannot read the numbers in {text!r}. Spell them out.") from error
    for pattern, say in ENGLISH_RULES:
        text = rewrite(text, pattern, say)
    return text
