"""SSML, the W3C's markup for speech, to blocks."""

import re
from collections.abc import Mapping
from dataclasses import replace
from xml.etree import ElementTree

from espnet_pgpt.errors import InputError
from espnet_pgpt.text import numbers
from espnet_pgpt.text.characters import AS_LETTERS, IS_HAN, fold
from espnet_pgpt.text.documents.document import PAUSES, Block, Style, has_words, unwrap
from espnet_pgpt.text.spelling import from_ipa, in_braces, language_of_sounds, stressed

ASIDE = r"(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^<>]*>)"
PROLOGUE = re.compile(rf"(?s)\s*+(?:{ASIDE}\s*+)*+<speak[\s>]")
EPILOGUE = re.compile(rf"(?s)\s*+>(?:{ASIDE}|[^\w<])*+")
MAX_DEPTH = 100
MAX_BREAK_SECONDS = 60
"""With no word between. In all there may be ten such, and a second for every ten characters."""

STRENGTHS = {"none": 0, "x-weak": 0.1, "weak": 0.25, "medium": 0.5, "strong": 0.8, "x-strong": 1.2}
NAMED = {
    "rate": {"x-slow": 0.6, "slow": 0.8, "fast": 1.25, "x-fast": 1.6},
    "pitch": {"x-low": 0.75, "low": 0.87, "high": 1.15, "x-high": 1.33},
    "volume": {"silent": 0.0, "x-soft": 0.25, "soft": 0.5, "loud": 1.4, "x-loud": 2.0},
}
LIMITS = {"rate": (0.5, 2.0), "pitch": (0.5, 2.0), "volume": (0.0, 4.0)}
EMPHASES = {"reduced": -0.6, "none": 0.0, "moderate": 1.0, "strong": 1.6}
TRANSPARENT = {"speak", "lang", "mark", "w", "token", "audio"}
"""Their text is read as if they were not there."""
UNSPOKEN = {"desc", "meta", "metadata"}


def is_ssml(text: str) -> bool:
    """Only a whole `<speak>` element is. Any other text may hold what tags it likes."""
    return bool(PROLOGUE.match(text) and EPILOGUE.fullmatch(text.rpartition("</speak")[2]))


def factor(name: str, value: str, current: float) -> float:
    """Read `slow`, `80%`, `+10%`, `-2st` or `+6dB`. A sign changes the enclosing element's."""
    named = {"medium": 1.0, "default": 1.0, **NAMED[name]}
    if value.lower() in named:
        return named[value.lower()]
    units = {"rate": "%|", "pitch": "%|st", "volume": "%|db"}[name]
    if not (match := re.fullmatch(rf"([-+]?)(\d{{1,3}}(?:\.\d+)?) ?({units})", value.lower())):
        forms = {"rate": "80%", "pitch": "+10%, -2st", "volume": "+6dB"}[name]
        raise InputError(
            f'Cannot read SSML\'s {name}="{value:.40}". Write {forms}, {", ".join(named)}.'
        )
    amount = float(match[1] + match[2])
    changes = {
        "%": amount / 100 + bool(match[1]),
        "st": 2 ** (amount / 12),
        "db": 10 ** (amount / 20),
    }
    base = current if match[1] or match[3] in ("st", "db") else 1.0
    result, (least, most) = base * changes.get(match[3], amount), LIMITS[name]
    if not least <= result <= most:
        raise InputError(f"SSML's {name} is {result:g}, not {least:g} to {most:g} times the usual.")
    return result


def with_prosody(style: Style, attributes: Mapping[str, str]) -> Style:
    if others := attributes.keys() - NAMED.keys():
        raise InputError(f"SSML's <prosody> takes rate, pitch and volume, not {min(others):.40}.")
    rate, pitch, volume = (
        factor(name, attributes[name].strip(), now) if name in attributes else now
        for name, now in zip(NAMED, (style.rate, style.pitch, style.volume), strict=True)
    )
    return replace(style, rate=rate, pitch=pitch, volume=volume)


def with_emphasis(style: Style, attributes: Mapping[str, str]) -> Style:
    if (level := attributes.get("level", "moderate").strip().lower()) not in EMPHASES:
        raise InputError(f"SSML's <emphasis> may be {', '.join(EMPHASES)}, not {level:.40}.")
    return replace(style, emphasis=EMPHASES[level])


def break_seconds(attributes: Mapping[str, str]) -> float:
    given = attributes.get("time", attributes.get("strength", "medium")).strip().lower()
    match = re.fullmatch(r"(\d*\.?\d+) ?(m?)s", given)
    seconds = float(match[1]) / (1000 if match[2] else 1) if match else STRENGTHS.get(given)
    if seconds is None:
        raise InputError(
            f"Cannot read SSML's break of {given!r:.40}. Write a time such as 500ms, or one of "
            f"{', '.join(STRENGTHS)}."
        )
    return seconds


def say_date(text: str, order: str) -> str:
    """Put the fields where the normaliser cannot take them for others."""
    fields = re.findall(r"\d+", text)
    if len(fields) != len(order) or set(order) - set("ymd") or re.search(r"[^\d\s/.-]|\d{5}", text):
        return text
    parts = dict(zip(order, fields, strict=True))
    if not (1 <= int(parts.get("m", 1)) <= 12 and 1 <= int(parts.get("d", 1)) <= 31):
        return text
    month = numbers.month(parts["m"]) if "m" in parts else "the" * ("d" in parts)
    day = numbers.ordinal(parts["d"]) if "d" in parts else ""
    return f"{month} {day} {numbers.year(parts['y']) if 'y' in parts else ''}"


def say_as(text: str, attributes: Mapping[str, str], mandarin: bool) -> str:
    """Rewrite text to be read as `interpret-as` asks. An unknown kind asks nothing."""
    kind, figures = attributes.get("interpret-as", "").lower(), text.replace(",", "")
    is_whole = re.fullmatch("[0-9]{1,30}", figures)
    if kind in ("characters", "spell-out", "verbatim", "letters", "digits"):
        return " ".join(AS_LETTERS + c if c.isascii() and c.isalpha() else c for c in fold(text))
    if kind == "telephone":
        groups = re.findall(r"[^\s().-]+", text)
        return ", ".join(" ".join(group) if group.isdigit() else group for group in groups)
    if kind in ("cardinal", "number", "ordinal"):
        if re.fullmatch("[IVXLCDM]+", text):
            figures = numbers.roman(text)
        elif not is_whole:
            return text
        if kind != "ordinal":
            return f"{int(figures):,}"
        return f"第{figures}" if mandarin else numbers.ordinal(f"{int(figures):,}")
    order = re.sub(r"(.)\1+|\W", r"\1", attributes.get("format", ""))
    return say_date(text, order) if kind == "date" and not mandarin else text


def phoneme(text: str, attributes: Mapping[str, str]) -> str:
    alphabet, sounds = attributes.get("alphabet", "ipa").lower(), required(attributes, "ph")
    sounds = from_ipa(sounds) if alphabet == "ipa" else stressed(sounds)
    if not language_of_sounds(sounds):
        raise InputError(
            f"Cannot read ph={sounds!r:.80}. The alphabet may be ipa, arpabet or pinyin."
        )
    return in_braces(text, sounds)


def required(attributes: Mapping[str, str], name: str) -> str:
    if not attributes.get(name, "").strip():
        raise InputError(f"An SSML element lacks its {name}.")
    return attributes[name].strip()


class SSMLReader:
    """Collects `blocks`. One ends at each break, paragraph, sentence and change of voice."""

    def __init__(self, text: str) -> None:
        self.mandarin = bool(IS_HAN.search(text))
        self.allowed = 10 * MAX_BREAK_SECONDS + len(text) / 10  # seconds of breaks yet
        self.blocks: list[Block] = []
        self.parts: list[tuple[str, Style]] = []
        self.silence = 0.0  # of the breaks since the last word

    def flush(self, pause: float = 0.0, ends_sentence: bool = False) -> None:
        parts, self.parts = self.parts, []
        text = unwrap("".join(part for part, _ in parts))
        styles = [style for part, style in parts for _ in unwrap(part).replace(" ", "")]
        if self.blocks and (stop := re.match(r"[.,;:!?。，；：！？\"”’)]+(?!\d)", text)):
            last = next(
                (n for n in range(-1, -len(self.blocks) - 1, -1) if self.blocks[n].text), -1
            )
            self.blocks[last] = replace(self.blocks[last], text=self.blocks[last].text + stop[0])
            text, styles = text[stop.end() :].strip(), styles[stop.end() :]
        if has_words([block := Block(text, pause, 0, styles, ends_sentence)]):
            self.silence = 0.0
        if self.blocks and not text and not self.blocks[-1].text:
            last_block = self.blocks.pop()
            ends_sentence |= last_block.ends_sentence
            block = Block("", max(pause, last_block.pause), ends_sentence=ends_sentence)
        self.blocks.append(block)

    def read(self, element: ElementTree.Element, style: Style, depth: int = 0) -> None:
        tag, attributes = element.tag.rpartition("}")[2], element.attrib
        if depth > MAX_DEPTH:
            raise InputError("The SSML nests its elements too deeply.")
        if tag == "break":
            self.flush()
            self.silence += (seconds := break_seconds(attributes))
            self.allowed -= seconds
            if self.silence > MAX_BREAK_SECONDS or self.allowed < 0:
                raise InputError(
                    f"The SSML's breaks are too long. They may take up to {MAX_BREAK_SECONDS}s "
                    "in a row, and in all ten minutes and a second for every ten characters."
                )
            self.flush(self.silence)
            self.read_inside(element, style, depth)
        elif tag == "sub":
            self.parts.append((required(attributes, "alias"), style))
        elif tag in ("say-as", "phoneme"):
            text = " ".join("".join(element.itertext()).split())
            if tag == "phoneme":
                self.parts.append((phoneme(text, attributes), style))
            else:
                self.parts.append((say_as(text, attributes, self.mandarin), style))
        elif tag in ("prosody", "emphasis"):
            restyle = with_prosody if tag == "prosody" else with_emphasis
            self.read_inside(element, restyle(style, attributes), depth)
        elif tag in ("p", "s", "voice"):
            inner = replace(style, voice=required(attributes, "name")) if tag == "voice" else style
            self.flush(ends_sentence=tag != "voice")
            self.read_inside(element, inner, depth)
            self.flush(PAUSES["paragraph"] * (tag == "p"), tag != "voice")
        elif tag in TRANSPARENT:
            self.read_inside(element, style, depth)
        elif tag not in UNSPOKEN:
            raise InputError(
                f"SSML's <{tag:.40}> is not supported. These are: break, emphasis, p, phoneme, "
                "prosody, s, say-as, sub and voice."
            )

    def read_inside(self, element: ElementTree.Element, style: Style, depth: int) -> None:
        self.parts.append((element.text or "", style))
        for child in element:
            self.read(child, style, depth + 1)
            self.parts.append((child.tail or "", style))


def read_ssml(text: str) -> list[Block]:
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(
            f"The SSML is not well-formed: {error}. In its text, write & as &amp; and < as &lt;."
        ) from error
    reader = SSMLReader(text)
    reader.read(root, Style())
    reader.flush(ends_sentence=True)
    return reader.blocks
