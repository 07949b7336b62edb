"""Figures as English words. num2words spells them; this chooses the form that a reader would."""

import re

from num2words import num2words

from espnet_pgpt.text.abbreviations import CURRENCIES, MONTHS, SCALES, SHORT_MONTHS, table
from espnet_pgpt.text.characters import AS_LETTERS
from espnet_pgpt.text.units import PERIODS, UNITS

LONGEST_NUMBER = 12
"""More digits than this, without separators, are a code and not an amount."""
LONGEST_GROUPED = 33

PLURALS = table("foot=feet, penny=pence, paisa=paise, half=halves, yen=yen, won=won, inch=inches")
ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}


def letters(text: str) -> str:
    return AS_LETTERS + re.sub("[^A-Z]", "", text.upper())


def digits(figures: str) -> str:
    return " ".join(num2words(int(digit)) for digit in figures if digit.isdigit())


def number(figures: str, form: str = "cardinal") -> str:
    """Take `1,234.5`, or `.5`."""
    grouped, _, decimals = figures.partition(".")
    whole = grouped.replace(",", "")
    if len(whole) > (LONGEST_GROUPED if "," in grouped else LONGEST_NUMBER) or whole[:1] in "0":
        said = "zeroth" if (whole, form) == ("0", "ordinal") else digits(whole)
    else:
        said = num2words(int(whole), to=form).replace(",", "")
    return f"{said} point {digits(decimals)}" if decimals else said


def ordinal(whole: str) -> str:
    return number(whole.lstrip("0") or "0", "ordinal")


def suffix_of(whole: str) -> str:
    """Return the st, nd, rd or th that makes a figure an ordinal."""
    return ordinal(whole[-2:].strip(","))[-2:]


def year(figures: str) -> str:
    """Also a house's number, and anything else that is said in pairs of digits."""
    return number(figures, "year")


def decade(figures: str) -> str:
    return re.sub("y$", "ie", "hundred" if figures == "00" else year(figures)) + "s"


def roman(numeral: str) -> str:
    """Return a Roman numeral in figures."""
    values = [ROMAN[letter] for letter in numeral.upper()]
    pairs = zip(values, [*values[1:], 0], strict=True)
    return str(sum(-value if value < after else value for value, after in pairs))


def plural(noun: str, many: bool = True) -> str:
    return PLURALS.get(noun, f"{noun}s") if many else noun


def counted(figures: str, noun: str) -> str:
    return f"{number(figures)} {plural(noun, figures != '1')}"


def scaled(figures: str, scale: str | None) -> str:
    scale = (scale or "").strip().lower()
    return f"{number(figures)} {SCALES.get(scale, scale)}"


def money(sign: str, figures: str, scale: str | None = None) -> str:
    unit, coin = CURRENCIES[sign]
    whole, _, decimals = figures.partition(".")
    cents = decimals.rstrip("0").ljust(2, "0")
    if scale or len(cents) > 2 or (decimals and not coin):
        return f"{scaled(figures, scale)} {plural(unit)}"
    coins = counted(str(int(cents)), coin) if int(cents) else ""
    return coins if coins and not whole.strip("0") else f"{counted(whole or '0', unit)} {coins}"


def unit(symbol: str, many: bool, power: str | None = None) -> str:
    name = UNITS[symbol][0] if symbol in UNITS else PERIODS[symbol]
    name = re.sub(r"(\w+)\*", lambda noun: plural(noun[1], many), name)
    if power and name.startswith("second"):
        return f"{name} {'squared' if power == '2' else 'cubed'}"
    return {"2": "square ", "3": "cubic "}.get(power or "", "") + name


def clock(hour: str, minute: str | None, second: str | None, half: str | None) -> str:
    """`half` is the a of a.m. or the p of p.m."""
    said = num2words(int(hour))
    if minute and second:
        parts = zip((hour, minute, second), ("hour", "minute", "second"), strict=True)
        said = "{} {} and {}".format(*(counted(str(int(part)), noun) for part, noun in parts))
    elif minute and minute != "00":
        said += f" {'oh ' if minute < '10' else ''}{num2words(int(minute))}"
    elif not half:
        said += " o'clock"
    return f"{said} {letters(half + 'm')}" if half else said


def month(written: str) -> str:
    """Take its number, its name or its abbreviation."""
    name = written.lower().rstrip(".")
    return (MONTHS[int(name) - 1] if name.isdigit() else SHORT_MONTHS.get(name, name)).title()


def date(name: str, day: str, figures: str | None = None, day_first: bool = False) -> str:
    said = f"the {ordinal(day)} of {month(name)}" if day_first else f"{month(name)} {ordinal(day)}"
    return f"{said} {year(figures)}" if figures else said


def fraction(whole: str | None, top: str, bottom: str) -> str:
    part = {"2": "half", "4": "quarter"}.get(bottom) or ordinal(bottom)
    if whole:
        return f"{number(whole)} and {f'a {part}' if top + bottom == '12' else counted(top, part)}"
    return counted(top, re.sub("^one (?=hundredth|thousandth)", "", part))


def power(exponent: str) -> str:
    said = number(exponent.lstrip("-+\u2212"))
    negative = "minus " if exponent[0] in "-\u2212" else ""
    return {"2": "squared", "3": "cubed"}.get(exponent, f"to the power of {negative}{said}")
