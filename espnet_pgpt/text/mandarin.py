"""Chinese characters to pinyin initials, and finals with their tone."""

import re
from contextlib import suppress
from typing import NoReturn

from espnet_pgpt.errors import InputError

INITIALS = "b c ch d f g h j k l m n p q r s sh t x z zh".split()
FINALS = """
a ai an ang ao e ei en eng er i ia ian iang iao ie ii iii in ing iong iou o ong ou
u ua uai uan uang uei uen ueng uo v van ve vn
""".split()
PHONEMES = INITIALS + [final + tone for final in FINALS for tone in "12345"]

# Pinyin writes three vowels as i.
APICAL = dict.fromkeys(["z", "c", "s"], "ii") | dict.fromkeys(["zh", "ch", "sh", "r"], "iii")
# Interjections with no final of their own take the nearest.
NEAREST = {"": "en", "ê": "ei"}
NASALS = {"m", "n", "ng", "hm", "hng"}


def split_syllable(syllable: str) -> list[str]:
    """Return the phonemes of pinyin such as `hang2`."""
    from pypinyin.contrib.tone_convert import to_finals, to_initials  # slow to import

    initial, final = to_initials(syllable), to_finals(syllable)
    if not final and syllable[:-1] not in NASALS:
        raise InputError(f"{syllable} is not pinyin.")
    final = APICAL.get(initial, final) if final == "i" else NEAREST.get(final, final)
    return [*filter(None, [initial]), final + syllable[-1]]


def is_syllable(syllable: str) -> bool:
    """Tell pinyin with its tone from other letters, which `split_syllable` would trim to fit."""
    shape = "(?:[zcs]h|[b-df-hj-np-tw-z])?[aeiouvü]{1,3}(?:ng?|r)?[1-5]"
    with suppress(InputError):
        return bool(re.fullmatch(shape, syllable)) and split_syllable(syllable)[-1] in PHONEMES
    return False


def pronounce(characters: str) -> list[list[str]]:
    """Return the phonemes of each character, read in the context of the others."""
    import pypinyin  # loads its dictionaries on import

    def refuse(unknown: str) -> NoReturn:
        raise InputError(f"No reading is known for {unknown}.")

    syllables = pypinyin.lazy_pinyin(
        characters, pypinyin.Style.TONE3, refuse, neutral_tone_with_five=True, tone_sandhi=True
    )
    return [split_syllable(syllable) for syllable in syllables]
