"""Written text to words and punctuation: numbers and signs as they are said."""

import re
import unicodedata
from collections.abc import Callable

from num2words import num2words

from espnet_pgpt.errors import InputError

HAN = "\u3007\u3400-\u9fff"
LETTERS = {"æ": "ae", "œ": "oe", "ß": "ss", "ø": "o", "ł": "l", "ð": "th", "þ": "th", "đ": "d"}
TYPOGRAPHY = {"\u2018": "'", "\u2019": "'", "\u02bc": "'", "\u2212": "-", "\u2044": "/"}
PLAIN = str.maketrans(LETTERS | TYPOGRAPHY)

TITLES = {"mr": "mister", "mrs": "missus", "ms": "miz", "dr": "doctor", "prof": "professor"}
SIGNS = {"%": "percent", "&": "and", "+": "plus", "=": "equals", "@": "at", "°": "degrees"}
CURRENCIES = {"$": ("dollar", "cent"), "€": ("euro", "cent"), "£": ("pound", "pence")}
AMOUNT = r"(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(\d+))?"
LONGEST_NUMBER = 15


def digits(figures: str) -> str:
    return " ".join(num2words(int(digit)) for digit in figures)


def number(whole: str, decimals: str | None = None, form: str = "cardinal") -> str:
    whole = whole.replace(",", "")
    if len(whole) > LONGEST_NUMBER or re.match(r"0\d", whole):
        said = digits(whole)
    else:
        said = num2words(int(whole), to=form).replace(",", "")
    return f"{said} point {digits(decimals)}" if decimals else said


def counted(whole: str, unit: str) -> str:
    return f"{number(whole)} {unit}{'' if whole == '1' or unit == 'pence' else 's'}"


def money(sign: str, whole: str, decimals: str | None, scale: str | None) -> str:
    unit, coin = CURRENCIES[sign]
    if scale or (decimals and len(decimals) != 2):
        return f"{number(whole, decimals)} {scale or ''} {unit}s"
    coins = counted(str(int(decimals)), coin) if decimals and int(decimals) else ""
    return coins if coins and whole == "0" else f"{counted(whole, unit)} {coins}"


def clock(hour: str, minute: str) -> str:
    if minute == "00":
        return f"{num2words(int(hour))} o'clock"
    return f"{num2words(int(hour))} {'oh ' if minute < '10' else ''}{num2words(int(minute))}"


def decade(figures: str) -> str:
    return re.sub("y$", "ie", number(figures, form="year")) + "s"


# In order: each rule sees what the ones before it left.
ENGLISH_RULES: list[tuple[str, Callable[..., str]]] = [
    (rf"\b({'|'.join(TITLES)})(?:\.|(?= [a-z]))", TITLES.__getitem__),
    (r"(?<![\w.%-])-(?=[$€£]?\.?\d)", lambda: "minus"),
    (r"#(?=\d)", lambda: "number"),
    (rf"([$€£]){AMOUNT}( (?:thousand|million|billion|trillion)\b)?", money),
    (r"\b([01]?\d|2[0-3]):([0-5]\d)(?!\d)", clock),
    (r"\b(\d[\d,]*)(?:st|nd|rd|th)\b", lambda whole: number(whole, form="ordinal")),
    (r"\b((?:1\d|20)?[1-9]0|(?:1\d|20)00)'?s\b", decade),
    (r"(?<![\d,.])(1[1-9]\d\d|20\d\d)(?![,.]?\d)", lambda year: number(year, form="year")),
    (r"(?<![\w.])\.(\d+)", lambda decimals: f"point {digits(decimals)}"),
    (AMOUNT, number),
    (f"([{re.escape(''.join(SIGNS))}])", SIGNS.__getitem__),
]


def fold(text: str) -> str:
    """Lower the case, and drop accents and invisible marks."""
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞²³¹⁰-⁹])", " ", text)  # or 1½ would fold to 11/2
    decomposed = unicodedata.normalize("NFKD", text).lower().translate(PLAIN)
    return "".join(c for c in decomposed if unicodedata.category(c) not in ("Mn", "Cf"))


def rewrite(text: str, pattern: str, say: Callable[..., str]) -> str:
    return re.sub(pattern, lambda match: f" {say(*match.groups())} ", text)


def normalize(text: str) -> str:
    """Spell out numbers and signs: in Mandarin if the text has any, else in English."""
    text = fold(text)
    if re.search(f"[{HAN}]", text) and re.search(r"\d", text):
        import wetext  # loads its grammars on import

        try:
            text = wetext.normalize(text, lang="zh")
        except AssertionError as error:  # how it reports text that its grammar rejects
            raise InputError(f"Cannot read the numbers in {text!r}. Spell them out.") from error
    for pattern, say in ENGLISH_RULES:
        text = rewrite(text, pattern, say)
    return text
