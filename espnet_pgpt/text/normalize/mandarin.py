"""Mandarin text normalisation: wetext's grammar, after rules for what it gets wrong."""

import re

from espnet_pgpt.text.abbreviations import one_of, table
from espnet_pgpt.text.normalize.rules import Rule, by_wetext, rewrite
from espnet_pgpt.text.units import UNITS

DIGITS = "零一二三四五六七八九"
PLACES = {10**8: "亿", 10**4: "万", 1000: "千", 100: "百", 10: "十"}
LONGEST_NUMBER = 16

SIGNS = {"=": "等于"} | table("""
    +=加, ×=乘, ÷=除以, ±=正负, \u2212=减, ≤=小于等于, ≥=大于等于, ≠=不等于, ≈=约等于, &=和,
    °=度, %=百分号, @=艾特, #=井号, √=根号, ∞=无穷大, →=到, ‰=千分号, $=美元, €=欧元, £=英镑, ¥=元,
    ₩=韩元
""")
MEASURE_WORDS = "个位只条张本次件种名家台辆天周岁倍人份块斤瓶杯双对套篇首句场项所座把支匹头颗片"
FIGURE = r"\d++(?:\.\d++)?+"
ALONE = r"(?<![\d.,:/-])"
UNIT = one_of(symbol for symbol in UNITS if symbol not in ("%", "B", "KB", "MB", "GB", "TB"))
MAKERS, MODELS = "波音|空客|骁龙|麒麟|天玑|锐龙|型号|编号", "型|航班|房间|室|次列车"
"""Figures after or before these, or after a Latin letter, are a name, and go by digits."""
SCORE = "比分|战胜|击败|领先|落后|不敌|获胜|取胜|险胜|大胜|战平|输给|负于|告负|战绩"


def digits(figures: str) -> str:
    return "".join(DIGITS[int(digit)] for digit in figures)


def cardinal(value: int, leading: bool = True) -> str:
    """Ten is 十 where it leads a number, and 一十 inside one."""
    for place, name in PLACES.items():
        if value >= place:
            count, rest = divmod(value, place)
            said = "" if leading and (count, place) == (1, 10) else cardinal(count)
            gap = "零" if 0 < rest < place // 10 else ""
            return said + name + gap + (cardinal(rest, rest >= 10**4) if rest else "")
    return DIGITS[value]


def number(figures: str) -> str:
    whole, _, decimals = figures.partition(".")
    is_code = len(whole) > LONGEST_NUMBER or whole.startswith("0")
    return (digits(whole) if is_code else cardinal(int(whole))) + ("点" + digits(decimals)) * bool(
        decimals
    )


def unit(symbol: str, power: str | None) -> str:
    return {"2": "平方", "3": "立方"}.get(power or "", "") + UNITS[symbol][1]


def measure(low: str | None, figures: str, symbol: str, power: str, per: str, *rest: str) -> str:
    amount = "两" if figures == "2" and not low else number(figures)
    said = f"{number(low) + '到' if low else ''}{amount}{unit(symbol, power)}"
    return f"{said}每{unit(per, rest[0])}" if per else said


def date(year: str, month: str, day: str) -> str:
    return f"{digits(year)}年{cardinal(int(month))}月{cardinal(int(day))}日"


def clock(*parts: str) -> str:
    hour, minute, second = (cardinal(int(part)) for part in parts)
    return f"{'两' if hour == '二' else hour}点{minute}分{second}秒"


BEFORE: list[Rule] = [
    (r"([<>])=", lambda sign: "≤" if sign == "<" else "≥"),
    (r" ?< ?(?=[-$¥]?\d)(?!\d+>)|(?<=[\dA-Za-z]) ?< ?(?=[A-Za-z](?![A-Za-z>]))", "小于"),
    (
        r"(?<!<\d)(?<!-) ?> ?(?=[-$¥]?\d)|(?<=[\dA-Za-z])(?<!<.) ?> ?(?=[A-Za-z](?![A-Za-z]))",
        "大于",
    ),
    (r"(?<![\d.])(\d{1,3}(?:,\d{3})++)(?!\d)", lambda figures: figures.replace(",", "")),
    (r"(?<![\dA-Za-z%)°])[-\u2013\u2212](?=百分之|\d+分之|\d+/\d|[\d.]+%)", "负"),
    (rf"(?<![\dA-Za-z%)°])[\u2013\u2212](?={FIGURE})", "-"),
    (
        rf"([$€£¥₩])({FIGURE})([十百千万亿]+)",
        lambda sign, figures, scale: number(figures) + scale + SIGNS[sign],
    ),
    (r"(?<=%)[-~\u2013](?=\d)", "到"),
    (r"第 ?(\d+)[-~\u2013](?=\d)", r"第\1到第"),
    (r"(?<=第) ?(\d++)(?!\.\d)", number),
    (rf"{ALONE}(\d{{4}})[-/.](0?[1-9]|1[0-2])[-/.]([0-2]?\d|3[01])(?![\d.])日?", date),
    (rf"{ALONE}(\d\d)/(0?[1-9]|1[0-2])/([0-2]?\d|3[01])(?![\d/])", date),
    (
        r"(\d{1,4}) ?(?i:(b\.?c)(?:\.?e)?|a\.?d|c\.?e)(?![A-Za-z])(?:(?<=\.\w)\.)?",
        lambda y, bc: f"公元{'前' * bool(bc)}{digits(y)}年",
    ),
    (r"(?<=\d年)(\d\d?)(?=月)|(?<=月)(\d\d?)(?=[日号])", lambda m, d: cardinal(int(m or d))),
    (r"(?<![\d.])(\d{4})(?=年 ?[一二三四五六七八九十]+月)", digits),
    (rf"{ALONE}(\d\d?)(?=[月日])", lambda figures: cardinal(int(figures))),
    (rf"{ALONE}(\d\d?):([0-5]\d):([0-5]\d)(?![\d:])", clock),
    (rf"((?:{SCORE})\D{{0,8}}\d+) ?[-:\u2013] ?(?=\d)", r"\1比"),
    (rf"(?<=\d)[-:\u2013](?=\d+\D{{0,4}}(?:{SCORE}))", "比"),
    (
        rf"({FIGURE})\^([-\u2212]?)(\d+)",
        lambda b, minus, e: f"{number(b)}的{'负' * len(minus)}{number(e)}次方",
    ),
    (rf"(?<![\dA-Za-z%)°])-(?={FIGURE} ?{UNIT}(?![A-Za-z]))", "负"),
    (
        rf"(?<![\dA-Za-z.])(?:({FIGURE})[-~\u2013])?({FIGURE}) ?({UNIT})(?:\^?([23]))?"
        rf"(?:/({UNIT})(?:\^?([23]))?)?(?![A-Za-z\d])",
        measure,
    ),
    (
        rf"(?:(?<=[A-Za-z])[ -]?|(?<={MAKERS}) ?|(?<![\d.-])(?=\d+(?:{MODELS})))"
        rf"(\d{{3,5}}+)(?<!00)"
        rf"(?![.:/]?\d| ?[{MEASURE_WORDS}%年元万亿多余美点分]|小时|公|米|克)(?:-(?=\d{{3}}))?",
        digits,
    ),
    (r"(?<=[A-Za-z]{2})-(?=\d)", " "),
    (rf"({FIGURE})‰", lambda figures: f"千分之{number(figures)}"),
    (rf"{ALONE}(?<![~比图表期])2(?=[{MEASURE_WORDS}点]|小时|分钟|公里|年(?!级))", "两"),
    (r"(?<![\d.])(\d++(?:\.\d++){2,})", lambda version: "点".join(map(number, version.split(".")))),
    (
        rf"{ALONE}(?<![话号码拨打机])(?<![话号码][是为:])(?!1[3-9]\d{{9}}(?!\d)|[48]00\d{{7}}(?!\d))"
        r"([1-9]\d{8,12})(?![\d.%-])",
        number,
    ),
    (r"(?<=[^ -~]) (?=[^ -~])", ""),
]

AFTER: list[Rule] = [
    (f"({FIGURE})", number),
    (r"([=#+~*_<>^@%$&])\1+", " "),
    (f"({one_of(SIGNS)})", SIGNS.get),
    (r"(?<=[^ -~]) +(?=[^ -~])", ""),
]


def normalize_mandarin(text: str) -> str:
    text = rewrite(text, BEFORE)
    return rewrite(by_wetext(text, "zh") if re.search(r"\d", text) else text, AFTER)
