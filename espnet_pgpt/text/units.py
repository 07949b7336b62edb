"""Units of measure, in English and in Mandarin. Their case counts: mW is not MW."""

from espnet_pgpt.text.abbreviations import table

PREFIXES = table("""
    p=pico 皮, n=nano 纳, μ=micro 微, u=micro 微, m=milli 毫, c=centi 厘, d=deci 分, h=hecto 百,
    k=kilo 千, K=kilo 千, M=mega 兆, G=giga 吉, T=tera 太, P=peta 拍
""")

# Each with the prefixes that it takes. The star marks the word that takes the plural.
METRIC = table("""
    m=nμumcdkK meter* 米, g=nμumkK gram* 克, s=pnμum second* 秒, L=μumd liter* 升, l=μmcd liter* 升,
    Hz=kKMGT hertz 赫兹, W=μmkKMGT watt* 瓦, Wh=mkKMGT watt hour* 瓦时, V=μmk volt* 伏,
    A=μmk amp* 安, Ah=m amp hour* 安时, J=mkMG joule* 焦, Pa=hkMG pascal* 帕, N=k newton* 牛,
    mol=nμum mole* 摩尔, Ω=mkM ohm* 欧姆, cal=k calorie* 卡, eV=kMGT electron volt* 电子伏,
    B=kKMGTP byte* 字节, bps=kKMG bit* per second 比特每秒, bit=kMG bit* 比特, Sv=μm sievert* 希沃特
""")

OTHERS = table("""
    km=kilometer* 公里, mph=mile* per hour 英里每小时, kph=kilometer* per hour 公里每小时,
    mi=mile* 英里, ft=foot* 英尺, yd=yard* 码, lb=pound* 磅, lbs=pound* 磅, oz=ounce* 盎司,
    h=hour* 小时, hr=hour* 小时, hrs=hour* 小时, min=minute* 分钟, mins=minute* 分钟,
    sec=second* 秒, secs=second* 秒, yr=year* 年, yrs=year* 年, dB=decibel* 分贝, ¢=cent* 美分,
    tsp=teaspoon* 茶匙, tbsp=tablespoon* 汤匙, gal=gallon* 加仑, px=pixel* 像素,
    mpg=mile* per gallon 英里每加仑, fps=frame* per second 帧每秒, KiB=kibibyte* 千字节,
    MiB=mebibyte* 兆字节, GiB=gibibyte* 吉字节, mmHg=millimeter* of mercury 毫米汞柱,
    °C=degree* celsius 摄氏度, °F=degree* fahrenheit 华氏度, °=degree* 度, %=percent 个百分点
""")

PERIODS = table("d=day, day=day, wk=week, week=week, mo=month, month=month, year=year, hour=hour")
"""These are units only after a slash."""


def all_units() -> dict[str, tuple[str, str]]:
    units = {}
    for symbol, entry in METRIC.items():
        prefixes, *words, mandarin = entry.split()
        for prefix in ("", *prefixes):
            start, first = PREFIXES[prefix].split() if prefix else ("", "")
            units[prefix + symbol] = start + " ".join(words), first + mandarin
    for symbol, entry in OTHERS.items():
        english, _, mandarin = entry.rpartition(" ")
        units[symbol] = english, mandarin
    for ambiguous in ("A", "B", "J", "N", "bit", "us", "Km", "Kg"):
        del units[ambiguous]
    careless = "KG Kg KM Km CM LBS MPH hz khz mhz ghz kw kwh kb mb gb tb Gb Mb db mbps °c °f"
    by_lower_case = {symbol.lower(): names for symbol, names in units.items()}
    return units | {symbol: by_lower_case[symbol.lower()] for symbol in careless.split()}


UNITS = all_units()
"""Each symbol's English and Mandarin."""
