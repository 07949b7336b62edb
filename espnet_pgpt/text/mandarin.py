"""Chinese characters to pinyin initials, and finals with their tone as it is spoken."""

import functools
import itertools
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from espnet_pgpt.constants import HAN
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

DIGIT = "零〇一二三四五六七八九十"
NUMERAL = f"{DIGIT}两百千万几"
DEGREE = "很太真最更较不多么好常别挺越"
PRONOUN = "我你您他她它们咱"
POLYPHONES = [
    (rf"[{DEGREE}延拉全总身周波时边修狭]_(长)|^(长)(?!_[得了着出大高满成在到])", "chang2"),
    (r"[^a-z获取夺赢所难不][a-z]+(得)(?=[a-z]+[^a-z了过])", "de5"),
    (rf"(?:[{PRONOUN}就还也都总可]_|\A)(得)(?=[a-z]+[^a-z了过到出知])", "dei3"),
    (r"(?:(?<![a-z])(?:d|a|ad|z|i|l|b)|(?P<twice>[^a-z])(?P=twice)_)(地)uv.", "de5"),
    (rf"[{NUMERAL}这那每哪]_(只)(?!_[是有能要会])", "zhi1"),
    (rf"[{NUMERAL}这那每换]_(行)(?!_[人为动吗])", "hang2"),
    (r"(还)_[钱书债款给清贷了回]|[没不未偿退]_(还)[a-z]+\Z", "huan2"),
    (r"(?<![这那各一每多][a-z])^(种)_[了着下树花菜地田]", "zhong4"),
    (rf"(?:[{DEGREE}晒烤吹擦烘]|衣服|头发)_(干)[a-z]+(?:了|\Z)", "gan1"),
    (rf"^(教)_[{PRONOUN}了过]", "jiao1"),
    (r"^(重)_[新写做来试启装建申返]", "chong2"),
    (r"^(背)_(?:着?_书?包|起)", "bei1"),
    (r"^(数)_(?:[了着到]|一_[数下])", "shu3"),
    (r"[不得]_(着)", "zhao2"),
    (rf"^(为)_(?:[{PRONOUN}]|人民|大家)", "wei4"),
]
"""Everyday readings that g2pM, which learnt from Wikipedia, misses. The last that fits counts.

They match jieba's words, each followed by its part of speech: `绳子n很d长a`. `_` stands for the
end of a word or for nothing, and `^` for the start of one.
"""
COMPLEMENT = re.compile("[^不获取彼哈]得[^了失者]")
"""A word such as 跑得快, whose 得 has no tone."""
PARTICLES = "吧啦哦"
COUNTED_ONE = re.compile(rf"(?<=[第初月{DIGIT}])一(?![百千万])|一(?=[月号{DIGIT}]|点[{DIGIT}])")


def split_syllable(syllable: str) -> list[str]:
    """Return the phonemes of pinyin such as `hang2`."""
    from pypinyin.contrib.tone_convert import to_finals, to_initials  # slow to import

    initial, final = to_initials(syllable), to_finals(syllable)
    if not final and syllable[:-1] not in NASALS:
        raise InputError(f"{syllable} is not pinyin.")
    final = APICAL.get(initial, final) if final == "i" else NEAREST.get(final, final)
    return [*filter(None, [initial]), final + syllable[-1]]


@functools.lru_cache(maxsize=2**12)
def is_syllable(syllable: str) -> bool:
    """Tell pinyin with its tone from other letters, which `split_syllable` would trim to fit."""
    shape = "(?:[zcs]h|[b-df-hj-np-tw-z])?[aeiouvü]{1,3}(?:ng?|r)?[1-5]"
    with suppress(InputError):
        return bool(re.fullmatch(shape, syllable)) and split_syllable(syllable)[-1] in PHONEMES
    return False


def with_numbers(pinyin: str) -> str:
    """Turn `háng zhǎng` to `hang2 zhang3`."""
    from pypinyin.contrib.tone_convert import to_tone3

    return " ".join(to_tone3(part, neutral_tone_with_five=True) for part in pinyin.split())


def by_context(words: list[tuple[str, str]]) -> dict[int, str]:
    """Return the readings that `POLYPHONES` gives, by the character's place."""
    text, found = "".join(itertools.chain(*words)), {}
    for pattern, syllable in POLYPHONES:
        pattern = re.sub(r"(?<!\[)\^", f"(?<![{HAN}])", pattern.replace("_", "[a-z]*+"))
        for match in re.finditer(pattern, text):
            before = text[: match.start(match.lastindex or 0)]
            found[len(re.sub("[a-z]", "", before))] = syllable
    return found


def with_sandhi(words: list[str], syllables: list[str]) -> list[str]:
    """Change the tones of 一 and 不, and a third tone before another: in words, then across."""
    text, tones = "".join(words), [syllable[-1] for syllable in syllables]
    ends = dict(zip(itertools.accumulate(map(len, words)), words, strict=True))
    counted = {match.start() for match in COUNTED_ONE.finditer(text)}
    for place, character in enumerate(text):
        after = tones[place + 1 : place + 2]
        if character == "一" and (place in counted or not after or ends.get(place + 1, "")[1:]):
            tones[place] = "1"
        elif character in "一不" and tones[place] != "5":
            tones[place] = "2" if after == ["4"] else "4"
    seconds = [place for place in range(1, len(text)) if tones[place - 1] == tones[place] == "3"]
    for place in sorted(seconds, key=lambda place: (place in ends, -place)):
        if place not in ends or tones[place] == "3":
            tones[place - 1] = "2"
    return [syllable[:-1] + tone for syllable, tone in zip(syllables, tones, strict=True)]


@functools.cache
def polyphone_model() -> Callable[..., list[str]]:
    from g2pM import G2pM

    return G2pM()


def read(characters: str) -> list[str]:
    """Return each character's pinyin: by a phrase that pypinyin knows, or else by its context."""
    import rjieba  # these two load their dictionaries on import
    from pypinyin import Style, lazy_pinyin
    from pypinyin.seg.simpleseg import seg

    def refuse(unknown: str) -> NoReturn:
        raise InputError(f"No reading is known for {unknown[:40]}.")

    tagged = rjieba.tag(characters, False)
    chosen = dict(enumerate(polyphone_model()(characters, char_split=True))) | by_context(tagged)
    syllables: list[str] = []
    for word, _ in tagged:
        for phrase in word if word[0] == "第" else seg(word):
            own = chosen[len(syllables)].replace("u:", "v")
            if len(phrase) == 1 and phrase not in PARTICLES and is_syllable(own):
                syllables.append(own)
            else:
                syllables += lazy_pinyin(phrase, Style.TONE3, refuse, neutral_tone_with_five=True)
        if COMPLEMENT.fullmatch(word):
            syllables[-2] = "de5"
    return with_sandhi([word for word, _ in tagged], syllables)


def pronounce(characters: str) -> list[list[str]]:
    return [split_syllable(syllable) for syllable in read(characters)]
