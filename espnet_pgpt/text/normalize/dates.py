"""English rules for figures that are no amount: dates, times and telephone numbers."""

import re

from espnet_pgpt.text import abbreviations as short
from espnet_pgpt.text import numbers
from espnet_pgpt.text.abbreviations import one_of
from espnet_pgpt.text.normalize.patterns import ALONE, COUNTED, DASH, END, MONTH, TH, UNIT, YEAR
from espnet_pgpt.text.normalize.rules import Rule
from espnet_pgpt.text.numbers import digits, letters
from espnet_pgpt.text.sentences import NUMBER_SIGN

DAY, MONTH_NUMBER = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])"
HALF_OF_DAY = r" ?([apAP])(?:\. ?[mM]\b\.?|[mM]\b)"
ZONE = r"(?: ?((?i:[ecmp]\.?[sd]\.?t|g\.?m\.?t|u\.?t\.?c))\b)?"


def month_first(
    lead: str | None, name: str, day: str, th: str | None, last: str | None, year: str | None
) -> str | None:
    """`march` and `may` are verbs, unless something else shows a date."""
    if name in ("march", "may", "mar") and not (lead or th or year):
        return None
    said = numbers.date(name, day) + (f" to {numbers.ordinal(last)}" if last else "")
    return f"{lead or ''}{said} {numbers.year(year) if year else ''}"


def day_first(first: str | None, day: str, th: str | None, name: str, year: str) -> str | None:
    if name in ("march", "may", "mar") and not (th or year):
        return None
    since = f"the {numbers.ordinal(first)} to " if first else ""
    return since + numbers.date(name, day, year, day_first=True)


def numeric_date(first: str, mark: str, second: str, year: str) -> str | None:
    """The month comes first, as in America, unless it cannot."""
    if min(int(first), int(second)) > 12 or (mark == "." and len(year) == 2):
        return None
    if int(first) > 12:
        return numbers.date(second, first, year, day_first=True)
    return numbers.date(first, second, year)


def time(hour: str, minute: str, second: str, half: str, zone: str | None) -> str:
    return f"{numbers.clock(hour, minute, second, half)} {letters(zone) if zone else ''}"


def telephone(figures: str) -> str:
    groups = re.findall(r"\d+|[A-Z]+", figures)
    said = ("eight hundred" if g == "800" else digits(g) or g.lower() for g in groups)
    return "plus " * figures.startswith("+") + ", ".join(said)


def local_telephone(first: str, second: str) -> str | None:
    """`555-0134` is one, and `500-1000` is a range."""
    is_range = second[0] != "0" and first[-1] in "05" and second[-1] == "0"
    return None if is_range else telephone(f"{first}-{second}")


CODES_AND_DATES: list[Rule] = [
    (NUMBER_SIGN, "number "),
    (
        rf"(?<!\d )(?<![\w'])((?i:{one_of(short.BEFORE_NUMBERS)}))\. ?(?=\d)",
        lambda word: short.BEFORE_NUMBERS[word.lower()],
    ),
    (r"#(?=\d)", " number "),
    (
        rf"{ALONE}(\d{{1,3}}(?:\.\d{{1,3}}){{3}}){END}",
        lambda address: " dot ".join(map(digits, address.split("."))),
    ),
    (
        rf"{ALONE}((?:\+\d{{1,3}}[ .-]?|1[ .-]?)?(?:\(\d{{3}}\)[ -]?|\d{{3}}[ .-])\d{{3}}[ .-]"
        rf"\d{{4}}(?:-\d{{1,4}})?|\+\d{{1,3}}(?:[ -]\(?\d{{1,5}}\)?){{1,4}}[ -]\d{{4,8}}"
        r"|\+\d{9,14}|\d{3}-\d\d-\d{4}|1-8\d\d(?:-[A-Z\d]+)+|\d{4}(?:[ -]\d{4}){3}(?<!19..|20..)"
        r"|0\d{2,4} \d{3,4} ?\d{3,4})(?!\w)",
        telephone,
    ),
    (
        rf"{ALONE}(?<![{''.join(short.CURRENCIES)}])(\d{{3}})-(\d{{4}}){END}(?!{COUNTED})",
        local_telephone,
    ),
    (rf"{ALONE}((?=[\d-]{{13}})\d++(?:-\d++){{2,}})(?!\w)", telephone),
    (r"\b((?i:call|dial|dialed|called) )(911|999|112)\b", lambda verb, code: verb + digits(code)),
    (
        rf"{ALONE}{YEAR}([-/.]){MONTH_NUMBER}\2{DAY}(?:T(?=\d\d:)|{END})",
        lambda year, _, month, day: numbers.date(month, day, year),
    ),
    (rf"{ALONE}{DAY}([-/.]){DAY}\2([12]\d{{3}}|\d\d){END}", numeric_date),
    (rf"{MONTH}[-/]{DAY}[-/]{YEAR}\b", numbers.date),
    (
        rf"{ALONE}{DAY}[-/]{MONTH}[-/](\d{{4}}|\d\d)\b",
        lambda day, name, year: numbers.date(name, day, year, day_first=True),
    ),
    (
        rf"(?:\b[Tt]he )?{ALONE}(?:{DAY}{DASH})?{DAY}({TH}(?: of)?)? {MONTH}"
        rf"(?:,? {YEAR}{END}|(?! \d\d?{END}))",
        day_first,
    ),
    (
        rf"(\b(?i:on|by|until|since|from|of) )?{MONTH} ?{DAY}({TH})?(?:{DASH}{DAY}{TH}?)?{END}"
        rf"(?! (?:miles|times|{UNIT})\b)(?:,? {YEAR}{END})?",
        month_first,
    ),
    (rf"{MONTH} {YEAR}{END}", lambda name, year: f"{numbers.month(name)} {numbers.year(year)}"),
    (
        rf"(?<=\b[Oo]n ){MONTH_NUMBER}/(1[3-9]|2\d|3[01]){END}",
        lambda month, day: numbers.date(month, day),
    ),
    (
        r"\b([1-4])Q(\d\d|\d{4})\b",
        lambda nth, year: f"the {numbers.ordinal(nth)} quarter of {numbers.year(year)}",
    ),
    (
        rf"{ALONE}(\d{{1,4}}) ?(B\.?C\.?E|B\.?C|A\.?D|C\.?E)\b(?:(?<=\.\w)\.)?",
        lambda year, era: f"{numbers.year(year)} {letters(era)}",
    ),
    (rf"(\d:\d\d|\d ?[apAP]\.?[mM]\.?) ?{DASH} ?(?=\d\d?(?::\d\d| ?[apAP]\.?[mM]))", r"\1 to "),
    (rf"{ALONE}(\d\d?){DASH}(?=\d\d?(?::\d\d)? ?[apAP]\.?[mM]\b)", r"\1 to "),
    (rf"{ALONE}([01]?\d|2[0-3])(?:[:.]([0-5]\d)(?::([0-5]\d))?)?{HALF_OF_DAY}{ZONE}", time),
    (rf"{ALONE}([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d))?(?!\d|[:.]\d)(){ZONE}", time),
    (r"\b((?!Ratio|Odds|Scale|About)[A-Z][a-z]{3,} \d+):(?=\d\b)", r"\1 "),  # chapter and verse
    (r"(?<=\d):(?=\d\b)", " to "),
    (r"(?<=\d):(?=\d)", " "),
    (rf"(?<=0s){DASH}(?='?\d+0s)", " to "),
    (r"(?<![\w.])'?((?:1\d|20)\d0|[2-9]0|(?<=')[01]0)(?:'|(?<=\d{4}) )?s\b", numbers.decade),
]
