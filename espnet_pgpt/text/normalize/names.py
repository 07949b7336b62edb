"""English rules for web and street addresses, abbreviations and Roman numerals."""

import re

from espnet_pgpt.text import abbreviations as short
from espnet_pgpt.text import english, numbers
from espnet_pgpt.text.abbreviations import COMPASS, STREETS, one_of
from espnet_pgpt.text.normalize.patterns import ALONE, MONTH, ROMAN, TH
from espnet_pgpt.text.normalize.rules import Rule, by_wetext
from espnet_pgpt.text.numbers import digits, letters, number
from espnet_pgpt.text.sentences import CLOSING_ABBREVIATION, STREET_NAME

SMALL_ROMAN = r"(?=[IVX])X{0,3}(?:IX|IV|V?I{0,3})"
HOST = r"[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)"
PATH = r"(?:[\w/.~%#?=&+:@-]*[\w/])"
ADDRESS_SIGNS = short.table(".=dot, /=slash, -=dash, _=underscore, :=colon, ?=question mark")


def web_address(address: str) -> str:
    """wetext knows the names in it. Figures and signs are ours, as it drops some."""
    said = []
    for part in re.findall(r"[A-Za-z]+|\d+|.", address):
        if part.isdigit():
            said.append(number(part) if re.fullmatch("[1-9]0*", part) else digits(part))
        elif part.isalpha():
            is_code = part.lower() in ("http", "https", "www") or (
                len(part) == 2 and said[-1:] == ["dot"]
            )
            said.append(letters(part) if is_code else {"jpg": "jpeg"}.get(part, compound(part)))
        else:
            said.append((ADDRESS_SIGNS | {"~": "tilde"}).get(part, part))
    return " ".join(said)


def compound(name: str) -> str:
    """Split a name that wetext knows as two words run together."""
    if len(name) < 12 or english.is_word(name):
        return name
    said = by_wetext(f"{name}@a.com", "en").removesuffix(" at a dot com")
    return said if said.replace(" ", "").lower() == name.lower() else name


def street_address(house: str, side: str | None, name: str, kind: str, town: str | None) -> str:
    """wetext knows the states."""
    street = f"{numbers.year(house)} {COMPASS.get(side or '', '')} {name}"
    town = by_wetext(f"1 Elm St{town}", "en").partition(",")[2] if town else ""
    return f"{street} {STREETS.get(kind.title(), kind)}{',' * bool(town)}{town}"


def after_label(label: str, numeral: str, rest: str) -> str | None:
    """`Part I` is a numeral, but not `the part I played`, nor `Appendix C`."""
    is_pronoun = numeral in "Ii" and rest != "" and (rest == "'" or not label.istitle())
    if is_pronoun or numeral in "LClc" or (numeral == "x" and label.islower()):
        return None
    return f"{label} {numbers.roman(numeral)}"


def after_name(title: str | None, name: str, numeral: str, rest: str) -> str | None:
    is_ruler = title or name.title() in short.REGNAL_NAMES
    is_pronoun = numeral == "I" and not title and rest not in ("", " of", "'s")
    is_initial = len(numeral) == 1 and rest.startswith(".")
    if is_pronoun or is_initial or (len(numeral) == 1 and not is_ruler):
        return None
    figures = numbers.roman(numeral)
    said = f"the {numbers.ordinal(figures)}" if is_ruler else number(figures)
    return f"{title or ''}{name} {said}"


ADDRESSES: list[Rule] = [
    (rf"\b((?:[a-z]++://|www\.){PATH})", web_address),
    (rf"(?<![\w.+-])([\w.+-]++@{HOST}+(?:/{PATH}?)?)", web_address),
    (rf"(?<![\w.-])({HOST}*?\.(?:com|org|net|edu|gov|io|ai|co|uk)\b(?:[/.]{PATH})?)", web_address),
]

ABBREVIATIONS: list[Rule] = [
    (CLOSING_ABBREVIATION, r"\g<0> ."),  # the rules below take one of the two full stops
    (
        rf"{ALONE}(\d{{1,4}}) (?:({one_of(COMPASS)})\.? )?"
        rf"((?:[A-Z][a-z]+ ){{0,2}}(?:[A-Z][a-z]+|\d+{TH})) "
        rf"((?i:{one_of(STREETS)})|{one_of(map(str.title, STREETS.values()))})\b(?!\.? [A-Z][a-z])"
        r"(?:(?<![a-z]{4})\.)?(,(?: [A-Z][a-z]+){1,3}, [A-Z]{2}\b(?: \d{5}\b)?)?",
        street_address,
    ),
    (r"(?<=, )([A-Z]{2}) (\d{5}(?:-\d{4})?)\b", lambda state, code: f"{state} {digits(code)}"),
    (
        rf"({STREET_NAME}) ({one_of(STREETS)})\b(?:(?<!St|Dr)|(?!\.? [A-Z]))\.?",
        lambda name, kind: f"{name} {STREETS[kind]}",
    ),
    (r"\b(?:St|ST(?=\.| [A-Z]{2}))\b\.?(?= [A-Z])", "saint"),
    (
        rf"(?<!\d )(?<![\w.])(?!MS |MT |LT |ms |mt |lt )((?i:{one_of(short.TITLES)}))"
        r"(?:\.(?![a-z])|(?= [A-Za-z]))",
        lambda title: short.TITLES[title.lower()],
    ),
    (rf"\b({one_of(short.DOTTED_TITLES)})\.(?= [A-Za-z])", short.DOTTED_TITLES.get),
    (
        rf"(?<![\w/.])((?i:{one_of(short.OTHERS)}))(?![\w/]|\.\w)\.?",
        lambda word: None if word in ("CF", "SR") else short.OTHERS[word.lower()],
    ),
    (
        rf"\b({one_of(short.DOTTED)}|E\.g|I\.e)(?:\.|(?<!Co)\b)(?!\w)",
        lambda word: short.DOTTED.get(word) or short.DOTTED[word.lower()],
    ),
    (
        rf"\b({one_of(short.WEEKDAYS)})\b\.?(?=,? (?:\d+{TH}? )?{MONTH})",
        lambda day, _: short.WEEKDAYS[day],
    ),
    (rf"\b({SMALL_ROMAN})(?:th)?(?= [Cc]entury)", lambda n: numbers.ordinal(numbers.roman(n))),
    (rf"\b(M(?:M|DC{{1,3}}|CM)(?=\w\w){ROMAN})\b", numbers.roman),
    (r"(?<=[a-z] )v\.(?= [A-Z])", "versus"),
    (r"\bw/(o\b)?(?!\w)", lambda out: "without" if out else "with"),
    (
        rf"\b((?i:{one_of(short.LABELS)})) ({ROMAN}|{ROMAN.lower()})\b(?<! )(?=('| \w|))",
        after_label,
    ),
    (
        r"\b((?:King|Queen|Pope|Emperor|Empress|Tsar|Sultan|Prince|Duke) )?"
        rf"([A-Z][a-z]+|{one_of(map(str.upper, short.REGNAL_NAMES))}) ({SMALL_ROMAN})\b(?<! )"
        r"(?=(\. [A-Z]|'s| of\b|[ '-]\w|))",
        after_name,
    ),
    (
        rf"(?:^|(?<=[,.] )|(?<=\bof )|(?<=\bby )|(?<=under ))({one_of(short.REGNAL_NAMES)}) I"
        r"(?= (?:was|is|had|died|ruled|reigned|became|came|and|in)\b)",
        r"\1 the first",
    ),
    (
        rf"(?<![\w'-])((?!(?:IV|VI|XI|XX|XXX)\b)(?=[IVX]{{2}}){SMALL_ROMAN})\b(?<=[IVX])"
        rf"|^((?=[IVX]{{2}}){ROMAN})(?=\.|$)|(?<=\()((?=[ivx]{{2}}){SMALL_ROMAN.lower()})(?=\))",
        lambda *found: numbers.roman(next(filter(None, found))),
    ),
]
