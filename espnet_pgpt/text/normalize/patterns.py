"""Pieces of regular expression that the English rules share."""

from espnet_pgpt.text import abbreviations as short
from espnet_pgpt.text.abbreviations import one_of
from espnet_pgpt.text.units import UNITS

WHOLE = r"(?:\d{1,3}(?:,\d{3})++(?!\d)|\d++)"
FIGURE = rf"(?:{WHOLE}(?:\.\d++)?+|\.\d++)"
ALONE = r"(?<![\w.])(?<!\d[,/:-])"
END = r"(?!\w|[.,/:-]\d)"
DASH = r"[-\u2013~]"
UNIT = rf"(?:{one_of(UNITS)})"
MONTH = rf"\b((?i:{one_of(short.MONTHS)}\b|{one_of(short.SHORT_MONTHS)}\b\.?))"
YEAR = r"([12]\d{3})"
ROMAN = r"(?=[IVXLC])C{0,3}(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})(?<=[IVXLC])"
TH = r"(?i:st|nd|rd|th)"
COUNTED = rf" (?:{UNIT}|people|men|women|children|feet|percent|times|[a-z]{{2,}}[^\Wsiua]s)\b"
