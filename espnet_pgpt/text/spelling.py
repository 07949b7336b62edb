"""Sounds in braces: `{R EH1 D}` or `{hang2}`, or with the written word, `{read|R EH1 D}`."""

import re

from espnet_pgpt.errors import InputError
from espnet_pgpt.text import english, mandarin

SPELT = re.compile(r"\{(?:[^{}]{1,120}|[^{}|]{1,200}\|[A-Za-zü\d ]{1,800})\}")
WITH_WORD = re.compile(r"\{([^{}|]+)\|([A-Za-zü ]+\d[A-Za-zü\d ]*)\}")


def stressed(sounds: str) -> str:
    """Give ARPAbet that has no stress one, on its first full vowel. Leave other text as it is."""
    parts = sounds.upper().split()
    vowels = [place for place, part in enumerate(parts) if part in english.VOWELS]
    if len(parts) < 2 or not vowels or set(parts) - {*english.VOWELS, *english.CONSONANTS}:
        return sounds
    main = min(vowels, key=lambda place: parts[place] in ("AH", "ER"))
    return " ".join(part + f"{n == main:d}" * (n in vowels) for n, part in enumerate(parts))


def from_ipa(ipa: str) -> str:
    if unknown := re.sub(r"[\s.ːˑʰ\u0300-\u036f]", "", english.IPA_SOUND.sub("", ipa)):
        raise InputError(f"{unknown[0]} in {ipa[:40]!r} is no sound of English IPA.")
    sounds = " ".join(english.from_ipa(ipa))
    return sounds if "1" in sounds else sounds.replace("0", "1", 1)


def language_of_sounds(sounds: str) -> str | None:
    """Return None for other text, such as `{x1}` in a program. A slip among sounds is an error."""
    parts = sounds.split()
    if not all(re.fullmatch("(?i)[a-zü]+[0-5]?", part) for part in parts):
        return None
    if not any(part[-1].isdigit() for part in parts):
        return None
    is_pinyin = all(re.fullmatch("[a-zü]+[1-5]", part) for part in parts)
    is_sound = mandarin.is_syllable if is_pinyin else lambda p: p.upper() in english.PHONEMES
    wrong = [part for part in parts if not is_sound(part)]
    near = [part for part in wrong if part.upper() in english.VOWELS]
    if 2 * (len(wrong) - len(near)) > len(parts):
        return None
    if wrong:
        raise InputError(
            f"{wrong[0][:40]} in {{{sounds[:120]}}} is no sound. Write ARPAbet, as in {{R EH1 D}}, "
            "or pinyin, as in {hang2}."
        )
    return "zh" if is_pinyin else "en"


def in_braces(written: str, sounds: str) -> str:
    return f"{{{re.sub('[{|}]', '', written)}|{sounds}}}"


def as_written(text: str) -> str:
    """Return text for showing, with the written word in place of its sounds."""
    return WITH_WORD.sub(r"\1", text)


def as_sounds(text: str) -> str:
    """Blank out each written word that has its sounds, as it may be in any script."""

    def blank(match: re.Match[str]) -> str:
        return match[2].rjust(len(match[0])) if language_of_sounds(match[2]) else match[0]

    return WITH_WORD.sub(blank, text)
