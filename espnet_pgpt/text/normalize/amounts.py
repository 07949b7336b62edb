"""English rules for money, measures, fractions, ranges, years and plain numbers."""

import re

from espnet_pgpt.text import abbreviations as short
from espnet_pgpt.text import english, numbers
from espnet_pgpt.text.abbreviations import COMPASS, one_of
from espnet_pgpt.text.normalize.patterns import (
    ALONE,
    COUNTED,
    DASH,
    END,
    FIGURE,
    TH,
    UNIT,
    WHOLE,
    YEAR,
)
from espnet_pgpt.text.normalize.rules import Rule, by_wetext
from espnet_pgpt.text.numbers import digits, letters, number
from espnet_pgpt.text.units import PERIODS

AMOUNT = rf"(?<![\d.])({FIGURE})"
CURRENCY = one_of(short.CURRENCIES)
SCALE = rf"(?i: ?(?:thousand|[mb]illion|trillion)|{one_of(short.SCALES)}| [mb]n)\b"
POWER = r"(?:\^([23])|(?<=[mt])([23]))?"


def money_range(sign: str, low: str, scale: str, again: str, high: str, last: str) -> str:
    if again and not (last and not scale):
        return f"{numbers.money(sign, low, scale)} to {numbers.money(sign, high, last)}"
    return f"{numbers.scaled(low, scale)} to {numbers.money(sign, high, last)}"


def measure(
    low: str | None, figures: str, scale: str | None, gap: str, symbol: str, *powers: str | None
) -> str | None:
    """After a hyphen the unit is an adjective, as in `a 5-km run`."""
    if symbol in ("s", "l") and gap != " " and "." not in figures:
        return None
    many = gap != "-" and bool(figures != "1" or low or scale)
    said = f"{numbers.scaled(figures, scale)} {numbers.unit(symbol, many, powers[0] or powers[1])}"
    return f"{number(low)} to {said}" if low else said


def other_measure(figures: str, symbol: str) -> str | None:
    """Ask wetext, which knows many more units."""
    if english.is_word(symbol) and symbol not in ("rpm", "ha", "cc"):
        return None
    lead, _, name = by_wetext(f"{'1' if figures == '1' else '2'} {symbol}", "en").partition(" ")
    is_unit = lead in ("one", "two") and name != symbol and re.fullmatch("[A-Za-z ]+", name)
    return f"{number(figures)} {name}" if is_unit else None


def slashed(whole: str | None, top: str, bottom: str) -> str:
    if not whole and (f"{top}/{bottom}" in ("24/7", "9/11", "50/50", "20/20") or bottom[0] == "0"):
        return f"{top} {number(bottom)}"
    if not whole and re.fullmatch(YEAR, top) and len(bottom) in (2, 4):
        return f"{numbers.year(top)} to {numbers.year(bottom)}"
    if bottom == "1" or (int(top) > int(bottom) > 10):
        return f"{whole or ''} {number(top)} over {number(bottom)}"
    return numbers.fraction(whole, top, bottom)


def dashed(low: str, gap: str, high: str, equation: str | None) -> str:
    """Return the first figure and the dash's word: a range, a score or a difference."""
    falls = float(low.replace(",", "")) > float(high.replace(",", ""))
    is_year = re.fullmatch(YEAR, low)
    return f"{low} {'minus' if equation or (gap and falls and not is_year) else 'to'}"


def old_money(pounds: str | None, shillings: str | None, pence: str | None) -> str | None:
    """One of the three alone may be something else, such as seconds."""
    parts = zip((pounds, shillings, pence), ("pound", "shilling", "penny"), strict=True)
    said = [numbers.counted(figures, coin) for figures, coin in parts if figures]
    return f"{' '.join(said[:-1])} and {said[-1]}" if said[1:] else None


AMOUNTS: list[Rule] = [
    (rf"(?:£({WHOLE})[.,]? |{ALONE}(?=\d))(?:(\d\d?)s\b\.?,? ?)?(?:(\d\d?)d\b\.?)?", old_money),
    (
        rf"{ALONE}(?<!\d )([1-9]\d{{0,2}}(?: \d{{3}})++)(?!\d| \d)",
        lambda figures: figures.replace(" ", ","),
    ),
    (rf"({CURRENCY}) (?=\d)", r"\1"),
    (rf"(?<![^\s(\[=\"])[-\u2013](?={CURRENCY}?\.?\d)", " minus "),
    (rf"(?<![^\s(])~ ?(?={CURRENCY}?\.?\d)", " about "),
    (rf"{AMOUNT}[eE]([-+\u2212]\d{{1,3}}|\d\d?){END}", r"\1 times 10^\2"),
    (
        rf"({CURRENCY}{FIGURE}(?:{SCALE})?|\d ?{UNIT}?(?:\^[23])?|\d cc)"
        rf"/({UNIT}|{one_of(PERIODS)}){POWER}(?!\w)",
        lambda lead, per, *powers: f"{lead} per {numbers.unit(per, False, powers[0] or powers[1])}",
    ),
    (rf"({CURRENCY}{FIGURE})/(?=[a-z]{{3}})", r"\1 per "),
    (
        rf"({CURRENCY})({FIGURE})({SCALE})?(?: ?{DASH} ?| to (?={FIGURE}{SCALE}))"
        rf"({CURRENCY})?({FIGURE})({SCALE})?",
        money_range,
    ),
    (rf"({CURRENCY})({FIGURE})({SCALE})?", numbers.money),
    (rf"{AMOUNT} ?({CURRENCY})", lambda figures, sign: numbers.money(sign, figures)),
    (
        rf"{ALONE}({FIGURE})(M|[bmt]n|B(?={COUNTED})|m(?= (?:people|users|viewers|copies)))\b",
        numbers.scaled,
    ),
    (
        rf"{ALONE}(?<!°)([1-8])'(?: ?(\d|1[01])(?:\"|''|\b))",
        lambda feet, inches: f"{numbers.counted(feet, 'foot')} {numbers.counted(inches, 'inch')}",
    ),
    (
        rf"(?<![\w/.,])(?:(\d{{1,3}})[ -] ?)?(\d{{1,6}}) ?/ ?(\d{{1,6}})(?:{TH}s?)?(?![\d/]|[.,]\d)"
        rf"(?: ?({UNIT})(?![\w']))?",
        lambda whole, top, bottom, symbol: (
            f"{slashed(whole, top, bottom)} {numbers.unit(symbol, bool(whole)) if symbol else ''}"
        ),
    ),
    (
        r"(?<=\d°) ?(\d\d?)'(?!')(?: ?(\d\d?)(?:\"|''))?",
        lambda m, s: f"{numbers.counted(m, 'minute')} {numbers.counted(s, 'second') if s else ''}",
    ),
    (r"(?<=\d) ?° ([CF])\b", r"°\1"),
    (r"(?<=\d)(° ?)([NSEW])\b", lambda degrees, side: f"{degrees} {COMPASS[side]}"),
    (rf"(?<=\d)(%|°[CF]?|[a-z]{{2}}){DASH}(?=\d[\d.,]*(?:\1|{TH}\b))", r"\1 to "),
    (r"(?<=\d) ?sq\.? ?(ft|mi|km|m)\b", r" \1^2"),
    (r"(?<=\d)x(?=\d)(?<!\b0x)", " by "),
    (r"(?<=[\d)])(?: x | ?\* ?)(?=[\d(])", " times "),
    (
        rf"(?<![A-Za-z\d.])(?:({FIGURE}) ?{DASH} ?)?({FIGURE})( (?:thousand|[mb]illion))?([ -]?)"
        rf"({UNIT}){POWER}(?![\w']|(?<=\b[A-Z])(?<!°[CF])\.(?![\s.]*$))(?<!\+\d m2)"
        r"(?:\.(?=,| [a-z]))?",
        measure,
    ),
    (rf"{ALONE}({FIGURE}) ?([a-zA-Z][a-z]{{1,3}})\b(?<!\d{TH})(?!')", other_measure),
    (r"(?<=[A-Za-z]{3})\^(?=\d)", " "),  # a footnote
    (rf"(?<=[\w)]) ?(?:\^|\*\*) ?([-+\u2212]?{FIGURE})", numbers.power),
    (
        rf"(?<![\w.])({WHOLE})({TH})\b",
        lambda whole, th: (
            numbers.ordinal(whole)
            if th.lower() == numbers.suffix_of(whole)
            else f"{number(whole)} {letters(th)}"
        ),
    ),
    (
        rf"(?<![\w.])(?<!\w-)({FIGURE})( ?)[-\u2013] ?(?=({FIGURE})(?!-\w)( ?[-+*=\d ]*=)?)",
        dashed,
    ),
    (r"(?<=\d)~(?=\d)", " to "),
    (rf"{ALONE}(\d{{1,3}} to [12])(\d{{3}}){END}", r"\1,\2"),  # no year
    (r"(?<=[A-Za-z/])(\d{5,}+)(?!\.\d)", digits),  # part of a serial number
    (r"\bv(?=\d+\.\d)", "version "),
    (r"(?<![\d.])(\d++(?:\.\d++){2,})", lambda v: " point ".join(map(number, v.split(".")))),
    (
        rf"(\b(?i:in|since|by|the|of|from|until|to) )?(?<![\w.])(?<!\d,)(1[1-9]\d\d|20\d\d|10\d\d)"
        rf"(?![,.]?\d|[A-Za-z])(?=({COUNTED}| to \d+{COUNTED})?)",
        lambda lead, figures, noun, *_: (
            None
            if (noun and (lead or "").lower() not in ("in ", "the ", "since "))
            or (figures < "1100" and not lead)
            else f"{lead or ''}{numbers.year(figures)}"
        ),
    ),
    (r"(?<=\d)([aA])\b|\b([aA])(?=-?\d)", lambda *_: letters("a")),
    (r"(?<=[\w.])\.(?=\d)(?<![\d.]\.)", " dot "),
    (r"(?<=\d)\.(?=[a-z])", " dot "),
    (rf"((?<![.\d])\.\d++|{WHOLE}(?:\.\d++)?)", number),
]
