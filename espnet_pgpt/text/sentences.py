"""Cutting written text into the pieces that are spoken one at a time."""

import re
from collections.abc import Iterator

from espnet_pgpt.text import abbreviations as short
from espnet_pgpt.text.abbreviations import one_of
from espnet_pgpt.text.lexicon import Lexicon
from espnet_pgpt.text.spelling import SPELT

LONGEST = 170
"""Characters, or about eleven seconds. A Chinese character counts as `HAN_WIDTH` of them."""
HAN_WIDTH = 4

CLOSERS = "\"'”’»)\\]」』）"
END = re.compile(rf"(?<![.!?…])[.!?…]++[{CLOSERS}]*+(?= [^a-z])|[。！？]+[{CLOSERS}]*")

QUOTED_CRY = re.compile(r"[?!][\"'”’»]$")
SPEAKER = re.compile(
    r"(?:[A-Z][\w.'’]* ){1,3}(?:said|says|asked|asks|cried|shouted|called|whispered|exclaimed"
    r"|replied|answered|demanded|inquired|yelled|screamed|wondered)\b"
)
"""`Tom asked`, which carries on the sentence of a quoted question or exclamation."""

OPENER = one_of(short.OPENERS)
STREET_NAME = rf"\b(?:(?!{OPENER}\b)[A-Z][a-z]{{1,20}}|\d{{1,3}}(?:st|nd|rd|th))"
NUMBER_SIGN = (
    r"\b(?:N[Oo]|(?<!said |says )(?<!say |was )(?<!answer is )(?<!or |oh )(?<!, )no)\. ?"
    r"(?=\d++(?! (?:(?:second|minute|hour|day|week|month|year|time)s|people|of)\b))"
)
"""`No. 7`, but not `I said no. 20 minutes later`."""

MAY_CLOSE = (
    rf"(?:\b(?i:{one_of([*short.OTHERS, *short.SHORT_MONTHS])})|\bCo|\bet al|\bPh\.D"
    rf"|(?<=[a-z] )\b{one_of(short.STREETS)}|(?<![A-Za-z'’])[A-Za-z])"
)
CLOSING_ABBREVIATION = (
    rf"{MAY_CLOSE}(?<!e\.g|i\.e)(?<!\bvs|\bcf)(?<!\bv)\."
    rf"(?=[{CLOSERS}]*(?:$| [\"“]?{OPENER}\b(?!\.)))"
)
"""An abbreviation whose full stop also ends the sentence."""

ABBREVIATION = (
    rf"(?:{MAY_CLOSE}|\b(?i:{one_of(short.TITLES)}|st)|\b{one_of(short.DOTTED_TITLES)})\.(?= )"
    rf"|\b(?i:{one_of([*short.BEFORE_NUMBERS, *short.WEEKDAYS])})\.(?= \d)|{NUMBER_SIGN}"
    rf"|\b{one_of(short.WEEKDAYS)}\.(?= (?i:{one_of(short.SHORT_MONTHS)}))"
)
CUTS = [
    re.compile(rf"[;:,\u2013\u2014][{CLOSERS}]*\s(?!\d{{4}}\b)|[，；：、\u2014]"),
    re.compile(r"(?<![\d.])\s(?=(?:and|but|or|that|which|who|when|where|while|because|if) )"),
    re.compile(r"(?<![\d.])\s(?!\d|[IVX]+\b|[mb]illion)"),  # a number stays with its unit
    re.compile(r"\s"),
    re.compile(r"\D(?![\d%])"),
]


def reach(sentence: str, start: int) -> int:
    """Return where a piece that begins at `start` must end at the latest."""
    width = 0
    for place, character in enumerate(sentence[start : start + LONGEST], start):
        width += HAN_WIDTH if character >= "\u3400" else 1
        if width > LONGEST:
            return place
    return start + LONGEST


def solid(text: str, lexicon: Lexicon | None) -> str:
    """Hide what is never cut: the inside of braces, and a phrase of the lexicon."""
    hidden = list(SPELT.sub(lambda match: "0" * len(match[0]), text))
    for start, end, _ in lexicon.find(text) if lexicon else ():
        hidden[start + 1 : end] = "0" * (end - start - 1)
    return "".join(hidden)


def shorten(sentence: str, lexicon: Lexicon | None = None) -> Iterator[str]:
    """Cut at punctuation, or else before a clause or between words, and never leave a stub."""
    hidden, start = solid(sentence, lexicon), 0
    while (end := reach(sentence, start)) < len(sentence):
        size = end - start
        end = min(end, len(sentence) - size // 5)
        places = (
            [m.end() for m in cut.finditer(hidden, start + size // 4, end + 8) if m.end() <= end]
            for cut in CUTS
        )
        end = next(filter(None, places), [end])[-1]
        yield sentence[start:end].strip()
        start = end
    yield sentence[start:].strip()


def is_abbreviated(text: str, stop: int) -> bool:
    """Tell whether the full stop just before `stop` belongs to an abbreviation alone."""

    def ends_here(pattern: str) -> bool:
        found = re.compile(pattern).finditer(text, max(0, stop - 12), stop + 30)
        return any(match.start() < stop <= match.end() for match in found)

    return ends_here(ABBREVIATION) and not ends_here(CLOSING_ABBREVIATION)


def split_sentences(paragraph: str, lexicon: Lexicon | None = None) -> Iterator[str]:
    """Yield all of a paragraph in order, with each run of white space as one space."""
    text, start = " ".join(paragraph.split()), 0
    hidden = solid(text, lexicon)
    for match in END.finditer(hidden):
        is_label = match.start() - start < 8 and text[start : match.start()].strip().isdigit()
        if match[0] != "." or not (is_label or is_abbreviated(hidden, match.end())):
            yield text[start : match.end()].strip()
            start = match.end()
    if rest := text[start:].strip():
        yield rest
