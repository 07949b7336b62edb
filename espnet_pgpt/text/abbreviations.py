"""English abbreviations, signs and units, with what is said for them."""


def table(text: str) -> dict[str, str]:
    return dict(entry.strip().split("=") for entry in text.split(","))


BEFORE_NAMES = table("""
    mr=mister, mrs=missus, ms=miz, dr=doctor, prof=professor, mt=mount, capt=captain, sgt=sergeant,
    lt=lieutenant, messrs=messers
""")

OTHERS = table("""
    vs=versus, etc=et cetera, jr=junior, sr=senior, approx=approximately, dept=department,
    ave=avenue, blvd=boulevard, rd=road, ltd=limited, inc=incorporated, govt=government
""")
"""These need no full stop, as none of them is also a common word."""

DOTTED = {"e.g": "for example", "i.e": "that is"}

BEFORE_NUMBERS = table("""
    no=number, vol=volume, fig=figure, ch=chapter, p=page, pp=pages, jan=january, feb=february,
    mar=march, apr=april, jun=june, jul=july, aug=august, sep=september, sept=september,
    oct=october, nov=november, dec=december
""")

MONTHS = "january february march april may june july august september october november december"

SIGNS = {
    **{"%": "percent", "&": "and", "+": "plus", "=": "equals", "@": "at", "°": "degrees"},
    **{"×": "times", "÷": "divided by", "±": "plus or minus", "©": "copyright", "§": "section"},
    **{"$": "dollars", "€": "euros", "£": "pounds", "#": "hash"},
}

CURRENCIES = {
    "$": ("dollar", "cent"),
    "€": ("euro", "cent"),
    "£": ("pound", "penny"),
    "₹": ("rupee", "paisa"),
}

SCALES = {"k": "thousand", "m": "million", "bn": "billion", "b": "billion"}

UNITS = table("""
    km/h=kilometer* per hour, kph=kilometer* per hour, mph=mile* per hour, m/s=meter* per second,
    km=kilometer*, cm=centimeter*, mm=millimeter*, m=meter*, mi=mile*, ft=foot*, kg=kilogram*,
    mg=milligram*, g=gram*, lbs=pound*, lb=pound*, oz=ounce*, ml=milliliter*, l=liter*,
    hrs=hour*, hr=hour*, h=hour*, mins=minute*, min=minute*, sec=second*, ms=millisecond*,
    ghz=gigahertz, mhz=megahertz, khz=kilohertz, hz=hertz, tb=terabyte*, gb=gigabyte*,
    mb=megabyte*, kb=kilobyte*, kwh=kilowatt hour*, kw=kilowatt*, db=decibel*, ¢=cent*,
    °c=degree* celsius, °f=degree* fahrenheit, °=degree*
""")
"""After a number. The star marks the word that takes the plural."""

PLURALS = {"foot": "feet", "penny": "pence", "paisa": "paise", "half": "halves"}
