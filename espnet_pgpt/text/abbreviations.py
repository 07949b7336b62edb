"""English abbreviations and signs, with what is said for them."""

import re
from collections.abc import Iterable


def table(text: str) -> dict[str, str]:
    return dict(entry.strip().split("=") for entry in text.split(","))


def one_of(options: Iterable[str]) -> str:
    """Return a pattern, without a group, that tries the longest option first."""
    return f"(?:{'|'.join(map(re.escape, sorted(options, key=len, reverse=True)))})"


TITLES = table("""
    mr=mister, mrs=misses, ms=miz, dr=doctor, drs=doctors, prof=professor, mt=mount, capt=captain,
    sgt=sergeant, lt=lieutenant, messrs=messers, cpl=corporal, pvt=private, cmdr=commander,
    mme=madame, mlle=mademoiselle, msgr=monsignor, supt=superintendent
""")
"""These stand before a name, with or without a full stop."""

DOTTED_TITLES = table("""
    Gen=general, Col=colonel, Maj=major, Adm=admiral, Gov=governor, Sen=senator, Rev=reverend,
    Rep=representative, Pres=president, Hon=honorable, Fr=father, Det=detective, Insp=inspector,
    Brig=brigadier, Ft=fort, Amb=ambassador, Sec=secretary, Atty=attorney, Asst=assistant
""")
"""These are also words, so they need their capital and their full stop."""

STREETS = table("""
    St=street, Dr=drive, Ave=avenue, Blvd=boulevard, Rd=road, Ln=lane, Ct=court, Pl=place,
    Sq=square, Hwy=highway, Pkwy=parkway, Expy=expressway, Cir=circle, Ter=terrace
""")
COMPASS = table("""
    N=north, S=south, E=east, W=west, NE=northeast, NW=northwest, SE=southeast, SW=southwest
""")

OTHERS = table("""
    vs=versus, etc=et cetera, jr=junior, sr=senior, approx=approximately, dept=department,
    blvd=boulevard, ltd=limited, inc=incorporated, govt=government, corp=corporation,
    bros=brothers, esq=esquire, assn=association, univ=university, cf=compare, viz=namely,
    misc=miscellaneous, intl=international, bldg=building, hwy=highway
""")
"""These need no full stop, as none of them is also a common word."""

DOTTED = table("""
    e.g=for example, i.e=that is, et al=et al, Co=company, Ph.D=PhD, a.k.a=also known as
""")

BEFORE_NUMBERS = table("""
    nos=numbers, vol=volume, vols=volumes, fig=figure, figs=figures, ch=chapter, chap=chapter,
    p=page, pp=pages, sec=section, art=article, eq=equation, para=paragraph, apt=apartment,
    ext=extension, est=established, ca=circa, op=opus, pt=part, ver=version, tel=telephone
""")

MONTHS = """
january february march april may june july august september october november december
""".split()
SHORT_MONTHS = {month[:3]: month for month in MONTHS if month != "may"} | {"sept": "september"}
WEEKDAYS = table("""
    Mon=monday, Tue=tuesday, Tues=tuesday, Wed=wednesday, Thu=thursday, Thur=thursday,
    Thurs=thursday, Fri=friday, Sat=saturday, Sun=sunday
""")

SIGNS = {"=": "equals"} | table("""
    %=percent, &=and, +=plus, @=at, °=degrees, ×=times, ÷=divided by, ±=plus or minus, #=hash,
    ©=copyright, §=section, ¶=paragraph, ‰=per mille, $=dollar, €=euros, £=pounds, ¥=yen, ¢=cents,
    \u2212=minus, ≤=less than or equal to, ≥=greater than or equal to, ≠=is not equal to, →=to,
    ≈=approximately, √=the square root of, ∞=infinity, ∑=the sum of, ∈=in, ⇒=implies, ←=from,
    ↔=to and from, ♯=sharp, ♭=flat, ⌘=command
""")

CURRENCIES = {
    "$": ("dollar", "cent"),
    "€": ("euro", "cent"),
    "£": ("pound", "penny"),
    "₹": ("rupee", "paisa"),
    "₽": ("ruble", "kopeck"),
    **{"¥": ("yen", ""), "₩": ("won", ""), "₿": ("bitcoin", "")},
}

SCALES = table("""
    k=thousand, m=million, mn=million, b=billion, bn=billion, t=trillion, tn=trillion
""")

LABELS = """
act annex appendix article book bowl canto category chapter class episode exhibit figure grade
group level mark number option part phase plan plate psalm scene schedule section series stage step
table tier title type unit vitamin volume war
""".split()
"""A Roman numeral after one of these is a cardinal, and `A` is a letter."""

REGNAL_NAMES = """
Albert Alexander Alfonso Amenhotep Anne Benedict Boniface Carlos Casimir Catherine Charles Christian
Clement Constantine Darius David Edward Elizabeth Felipe Ferdinand Francis Frederick George Gregory
Gustav Harald Harold Henri Henry Innocent Isabella Ivan James John Joseph Julius Leo Leopold Louis
Ludwig Mary Mehmed Napoleon Nicholas Otto Paul Pedro Peter Philip Pius Ptolemy Rama Ramesses Ramses
Richard Robert Sam Sixtus Stephen Thutmose Urban Victor Wilhelm William
""".split()

OPENERS = """
A After All Also An And Are As At Before But Can Did Do Does Each For From He Her Here His How
However I If In Is It Its Let Many Most My No Not Now On Once Our Please She Since So Some That The
Their Then There These They This Those To Was We What When Where While Why With Yes Yet You Your
""".split()
"""After an abbreviation's full stop, these begin a sentence, where another capital is a name."""
