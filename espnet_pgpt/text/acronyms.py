"""Which words are said letter by letter: `US` and `Plan A`, but not `NASA` or `STOP`."""

import re
from collections.abc import Sequence

from espnet_pgpt.text import english
from espnet_pgpt.text.abbreviations import LABELS
from espnet_pgpt.text.characters import IS_HAN

SHORT_WORDS = set("""
    AH AM AN AS AT BE BY DO GO HA HE HI IF IN IS ME MY NO OF OH OK ON OR OX SO TO UP WE
""".split())  # fmt: skip
"""Any other two capitals are letters."""

LOOK_LIKE_WORDS = set("""
    AAA ABA ACA ADA AMA API APR ATA AVI CIO COO CPU DEA DOA DOD DOE DOI EST ETA EULA FAA FAQ IDE
    IEEE IOU IPA IPO IRA ISO NAACP OEM PDA SOS SUV UAE UCLA UFO URI URL USA USDA USSR WHO
""".split())  # fmt: skip

SYLLABLES = re.compile(
    r"(?:[^AEIOUY]|[BCFGPS]L|[BCDFGPTW]R|[CPSTW]H|S[CKMNPTW]|S[CPT]R)?[AEIOUY]{1,2}"
    r"(?:[^AEIOUY]{1,3}[AEIOUY]{1,2})*(?:[^AEIOUY]|[LMNRS][^AEIOUY]|[CFP]T|CK|[CST]H)?S?"
)
"""Capitals that can be said as a word."""

PARTS = re.compile(r"([A-Z]{2,}s?(?![a-z]))|([A-Z]*)([a-zé]*)")


def split_camel_case(word: str) -> list[str]:
    """Split `parseHTML`, and leave `McDonald` and `YoY` whole."""
    if word[1:].islower() or word.isupper() or "'" in word or english.is_word(word):
        return [word]
    parts = []
    for acronym, capitals, rest in PARTS.findall(word):
        opens_word = rest and (len(capitals) == 1 or english.is_word(capitals[-1:] + rest))
        cut = len(capitals) - bool(opens_word)
        parts += [acronym, capitals[:cut], capitals[cut:] + rest]
    return list(filter(None, parts)) if len(word) > 3 else [word]


def is_acronym(word: str) -> bool:
    """Judge capitals that stand among words in lower case."""
    if len(word) == 2:
        return word not in SHORT_WORDS
    if word in LOOK_LIKE_WORDS:
        return True
    if english.is_word(word):
        return english.spells(word, english.pronounce(word.lower()))
    return len(word) == 3 or not SYLLABLES.fullmatch(word)


def is_shouted(neighbour: str) -> bool:
    if not neighbour.isupper() or neighbour in ("A", "I"):
        return False
    return len(neighbour) > 1 and not is_acronym(neighbour.partition("'")[0])


def is_letter_a(tokens: Sequence[str], place: int) -> bool:
    """Tell the letter from the article, which comes before a noun phrase."""
    before, after = ["", *tokens][place], [*tokens, ""][place + 1]
    if IS_HAN.match(after) and tokens[place] == "A":  # A股
        return True
    if after in ("", ".", ",", ")", ":", ";", "?", "!", "is", "and", "or", "was", "to", "has"):
        return tokens[place] == "A" or after not in ("", ",") or before in ("", "(", ",")
    if tokens[place] == "a" or not before.isalpha() or (before.isupper() and after.isupper()):
        return False
    return (after.islower() and not is_shouted(before)) or before.lower() in LABELS


def is_spelt(tokens: Sequence[str], place: int, all_capitals: bool) -> bool:
    """Judge one of a sentence's words and signs. A transcript may be `all_capitals`."""
    token = tokens[place]
    if token in ("a", "A"):
        start = max(0, place - 1)
        return is_letter_a(tokens[start : place + 2], place - start)
    stem = re.sub("'[sS]$|(?<=[A-Z]{2})s$", "", token)
    if not stem.isalpha() or len(stem) == 1:
        return False
    if not re.search("[aeiouyé]", stem.lower()) and not english.is_word(stem):
        return (stem.isupper() and len(stem) < 4) or not english.noise(stem.lower())
    if not stem.isupper() or all_capitals:
        return False
    neighbours = [*tokens[max(0, place - 1) : place], *tokens[place + 1 : place + 2]]
    is_common = stem in ("US", "IT", "WHO") and any(map(is_shouted, neighbours))
    return is_acronym(stem) and not is_common
