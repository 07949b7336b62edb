"""English text normalisation: the rules that turn abbreviations, figures and signs into words."""

import re

from espnet_pgpt.text import abbreviations as short
from espnet_pgpt.text import english, numbers
from espnet_pgpt.text.abbreviations import COMPASS, STREETS, one_of
from espnet_pgpt.text.numbers import digits, letters, number
from espnet_pgpt.text.rules import Rule, by_wetext, rewrite
from espnet_pgpt.text.sentences import CLOSING_ABBREVIATION, NUMBER_SIGN, STREET_NAME
from espnet_pgpt.text.units import PERIODS, UNITS

WHOLE = r"(?:\d{1,3}(?:,\d{3})++(?!\d)|\d++)"
FIGURE = rf"(?:{WHOLE}(?:\.\d++)?+|\.\d++)"
AMOUNT = rf"(?<![\d.])({FIGURE})"
ALONE = r"(?<![\w.])(?<!\d[,/:-])"
END = r"(?!\w|[.,/:-]\d)"
DASH = r"[-\u2013~]"
CURRENCY = one_of(short.CURRENCIES)
SCALE = rf"(?i: ?(?:thousand|[mb]illion|trillion)|{one_of(short.SCALES)}| [mb]n)\b"
UNIT = rf"(?:{one_of(UNITS)})"
POWER = r"(?:\^([23])|(?<=[mt])([23]))?"
MONTH = rf"\b((?i:{one_of(short.MONTHS)}\b|{one_of(short.SHORT_MONTHS)}\b\.?))"
DAY, MONTH_NUMBER, YEAR = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])", r"([12]\d{3})"
TH = r"(?i:st|nd|rd|th)"
HALF_OF_DAY = r" ?([apAP])(?:\. ?[mM]\b\.?|[mM]\b)"
ZONE = r"(?: ?((?i:[ecmp]\.?[sd]\.?t|g\.?m\.?t|u\.?t\.?c))\b)?"
COUNTED = rf" (?:{UNIT}|people|men|women|children|feet|percent|times|[a-z]{{2,}}[^\Wsiua]s)\b"
ROMAN = r"(?=[IVXLC])C{0,3}(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})"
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


def is_plain_word(name: str) -> bool:
    return name.lower() in ("and", "or", "he", "she", "his", "her", "him") or len(name) == 1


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
    (r"(?<=\d):(?=\d\b)", " to "),
    (r"(?<=\d):(?=\d)", " "),
    (rf"(?<=0s){DASH}(?='?\d+0s)", " to "),
    (r"(?<![\w.])'?((?:1\d|20)\d0|[2-9]0|(?<=')[01]0)(?:'|(?<=\d{4}) )?s\b", numbers.decade),
]


AMOUNTS: list[Rule] = [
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
        rf"{ALONE}([1-8])'(?: ?(\d|1[01])(?:\"|''|\b))",
        lambda feet, inches: f"{numbers.counted(feet, 'foot')} {numbers.counted(inches, 'inch')}",
    ),
    (
        rf"(?<![\w/.,])(?:(\d{{1,3}})[ -] ?)?(\d{{1,6}}) ?/ ?(\d{{1,6}})(?:{TH}s?)?(?![\d/]|[.,]\d)"
        rf"(?: ?({UNIT})(?![\w']))?",
        lambda whole, top, bottom, symbol: (
            f"{slashed(whole, top, bottom)} {numbers.unit(symbol, bool(whole)) if symbol else ''}"
        ),
    ),
    (r"(?<=\d) ?° ([CF])\b", r"°\1"),
    (r"(?<=\d)(° ?)([NSEW])\b", lambda degrees, side: f"{degrees} {COMPASS[side]}"),
    (rf"(?<=\d)(%|°[CF]?|[a-z]{{2}}){DASH}(?=\d[\d.,]*(?:\1|{TH}\b))", r"\1 to "),
    (r"(?<=\d) ?sq\.? ?(ft|mi|km|m)\b", r" \1^2"),
    (r"(?<=\d)x(?=\d)(?<!\b0x)", " by "),
    (r"(?<=[\d)])(?: x | ?\* ?)(?=[\d(])", " times "),
    (
        rf"(?<![A-Za-z\d.])(?:({FIGURE}) ?{DASH} ?)?({FIGURE})( (?:thousand|[mb]illion))?([ -]?)"
        rf"({UNIT}){POWER}(?![\w']|(?<=\b[A-Z])\.)(?<!\+\d m2)",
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

LETTERS_AND_SIGNS: list[Rule] = [
    (r"(?<![\w.])((?:[A-Za-z]\.){2,}+|(?:[A-Za-z]\.)+[A-Za-z]\b(?!\.))(?!\w)", letters),
    (r"(?<![\w.'])((?:[A-Z]\. ){2,}|(?<=[a-z] )(?!I)[A-Z]\. |^[A-Z]\. )(?=[A-Z][a-z])", letters),
    (r"(?<=[A-Za-z])\.(?=[a-z])|(?<![^\s(])\.(?=[a-z]{2})", " dot "),
    (r"([=#+~*_<>^@%$&])\1{2,}|##|<<|>>", " "),  # rules and ornaments
    (r"(?<=\b[A-G])#", " sharp "),
    (r"\b(A)(?=\+|-[a-z]|-(?!\w))", letters),
    (r"(?<=[\w)]) ?\^(?=[a-z]\b|\()", " to the power of "),
    (r"-+>|=>", " → "),
    ("<=", "≤"),
    (">=", "≥"),
    ("!=", "≠"),
    ("==", "="),
    (
        r"\b([A-Za-z]++)/(?=([A-Za-z]+))",
        lambda left, right: left if is_plain_word(left) and is_plain_word(right) else None,
    ),
    (r"(?<=\w)/(?=\w)|(?<![^\s(])/(?=[a-z])", " slash "),
    (f"({one_of(short.SIGNS)})", short.SIGNS.get),
]

COMPARISONS: list[Rule] = [
    (r"(?<=[\w)%] )<(?= [\w($-])|(?<!<)< ?(?=[$-]?\.?\d)|(?<=\b\w)<(?=\w\b(?!>))", " less than "),
    (
        r"(?<=[\w)%] )>(?= [\w($-])|(?<![^\s(\d])>(?=[$-]?\.?\d)|(?<=\b\w)(?<!<.)>(?=\w\b)",
        " greater than ",
    ),
]
"""Any other `<` and `>` are brackets."""


def normalize_english(text: str) -> str:
    if re.search(r"\w[.@]\w|://", text):
        text = rewrite(text, ADDRESSES)
    text = rewrite(text, [*COMPARISONS, *ABBREVIATIONS])
    if re.search(r"\d", text):
        text = rewrite(text, [*CODES_AND_DATES, *AMOUNTS])
    return rewrite(text, LETTERS_AND_SIGNS)
