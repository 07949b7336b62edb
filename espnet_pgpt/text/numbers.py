"""Figures as English words. num2words spells them; this chooses the form that a reader would."""

import re

from num2words import num2words

from espnet_pgpt.text.abbreviations import CURRENCIES, MONTHS, PLURALS, SCALES, UNITS

LONGEST_NUMBER = 15


def digits(figures: str) -> str:
    return " ".join(num2words(int(digit)) for digit in figures)


def number(whole: str, decimals: str | None = None, form: str = "cardinal") -> str:
    whole = whole.replace(",", "")
    if len(whole) > LONGEST_NUMBER or re.match(r"0\d", whole):
        said = digits(whole)
    else:
        said = num2words(int(whole), to=form).replace(",", "")
    return f"{said} point {digits(decimals)}" if decimals else said


def ordinal(whole: str) -> str:
    return number(whole, form="ordinal")


def year(figures: str) -> str:
    return number(figures, form="year")


def plural(noun: str, many: bool = True) -> str:
    return PLURALS.get(noun, f"{noun}s") if many else noun


def counted(whole: str, noun: str) -> str:
    return f"{number(whole)} {plural(noun, whole != '1')}"


def money(sign: str, whole: str, decimals: str | None, scale: str | None) -> str:
    unit, coin = CURRENCIES[sign]
    if scale or (decimals and len(decimals) != 2):
        return f"{number(whole, decimals)} {SCALES.get(scale or '', scale or '')} {plural(unit)}"
    coins = counted(str(int(decimals)), coin) if decimals and int(decimals) else ""
    return coins if coins and whole == "0" else f"{counted(whole, unit)} {coins}"


def measure(whole: str, decimals: str | None, unit: str) -> str:
    many = whole != "1" or bool(decimals)
    said = re.sub(r"(\w+)\*", lambda noun: plural(noun[1], many), UNITS[unit])
    return f"{number(whole, decimals)} {said}"


def clock(hour: str, minute: str | None, half: str | None = None) -> str:
    """`half` is the a of a.m. or the p of p.m."""
    said = num2words(int(hour))
    if minute and minute != "00":
        said += f" {'oh ' if minute < '10' else ''}{num2words(int(minute))}"
    elif not half:
        said += " o'clock"
    return f"{said} {'ay' if half == 'a' else 'pee'} em" if half else said


def decade(figures: str) -> str:
    return re.sub("y$", "ie", year(figures)) + "s"


def date(figures: str, month: str, day: str) -> str:
    return f"{MONTHS.split()[int(month) - 1]} {ordinal(str(int(day)))} {year(figures)}"


def fraction(whole: str | None, top: str, bottom: str) -> str:
    part = {"2": "half", "4": "quarter"}.get(bottom) or ordinal(bottom)
    if whole:
        return f"{number(whole)} and {f'a {part}' if top == '1' else counted(top, part)}"
    return counted(top, part)
