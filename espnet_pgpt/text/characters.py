"""Any Unicode text to the few characters that the rules know, and what cannot be brought there."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterator

from anyascii import anyascii

from espnet_pgpt.constants import HAN
from espnet_pgpt.text.abbreviations import SIGNS

AS_LETTERS = "\u2063"
"""An invisible character. The word after it is spelt letter by letter."""
STAMMER = "\u2064"
"""Another. The letters after it are a false start of the next word."""

TYPOGRAPHY = {
    **dict.fromkeys("\u2018\u2019\u02bc\u02bb\u2032\u00b4", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u2033«»", '"'),
    **dict.fromkeys("\u2010\u2011\u2012", "-"),
    **{"\u2044": "/", "\u2215": "/", "º": "°", "\u2015": "\u2014", "•": ",", "№": "#"},
}
KEPT = f"é\u2212{AS_LETTERS}"
SUPERSCRIPT = re.compile("[⁺⁻]?[²³¹⁰⁴-⁹ⁿ]+")
GREEK = re.compile("[\u0391-\u03c9]")
IS_HAN = re.compile(f"[{HAN}]")
RUN = re.compile(f"[{HAN}]+|[^\\s!-@\\[-`{{-~\u2000-\u2027\u3001\u3002\uff01-\uff20{HAN}]+")
"""A word in any script, with its combining marks."""


@functools.cache
def fold_character(character: str) -> str | None:
    """Return what stands for a character: nothing for an ornament, None if it cannot be said."""
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if character in TYPOGRAPHY:
        return TYPOGRAPHY[character]
    if character.isspace() or character in KEPT or character in SIGNS:
        return character
    if character in "™®℠\u2139" or "\U0001f000" <= character <= "\U0001faff":  # emoji
        return " "
    if category in ("Mn", "Me", "Cf"):
        return ""
    if category == "Nl" and name.startswith(("ROMAN", "SMALL ROMAN")):
        return f" {unicodedata.numeric(character):.0f} "
    if (parts := unicodedata.normalize("NFKD", character)) != character:
        folded = [fold_character(part) for part in parts]
        if None in folded:
            return None
        text = "".join(filter(None, folded))
        return f" {text} " if name.startswith(("VULGAR", "CIRCLED")) else text
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category in ("Cc", "Co", "Cs", "Cn") or character == "\ufffd":
        return None
    if character.isascii() or IS_HAN.match(character) or GREEK.match(character):
        return character
    if name.startswith(("LATIN", "MODIFIER")) or category == "No":
        return anyascii(character) or None
    return " " if category in ("So", "Sk") else character if category[0] in "PS" else None


def fold(text: str) -> str:
    """Drop accents, emoji and invisible marks. Case stays, and `x²` becomes `x^2`."""
    if text.isascii():
        return text
    text = SUPERSCRIPT.sub(lambda power: f"^{power[0]}", unicodedata.normalize("NFC", text))
    return "".join(fold_character(character) or "" for character in text)


def unspeakable(text: str, languages: Collection[str] = ("en", "zh")) -> Iterator[re.Match[str]]:
    """Yield each word in a script that is not of `languages`. A lone Greek letter is a sign."""
    if "en" in languages and text.isascii() and text.isprintable():
        return
    for run in RUN.finditer(text):
        parts = [fold_character(character) for character in run[0]]
        folded = "".join(filter(None, parts))
        if (
            None in parts
            or len(GREEK.findall(folded)) > 1
            or ("zh" not in languages and IS_HAN.search(folded))
        ):
            yield run


def script_of(word: str) -> str:
    """Name the script of a word that `unspeakable` found."""
    character = next((c for c in word if fold_character(c) is None), None)
    if character is None:
        return "Mandarin" if IS_HAN.search(fold(word)) else "Greek"
    name = unicodedata.name(character, "")
    return name.split()[0].title() if character.isalpha() and name else f"U+{ord(character):04X}"


def name_of(sign: str) -> str:
    """Return the English name of a Greek letter, a currency or a mathematical sign."""
    name = unicodedata.name(sign).lower().replace("lamda", "lambda")
    return re.sub(r"greek .*letter (final )?|n-ary | sign| symbol| operator", "", name)
