import pytest

from espnet_pgpt.text import mandarin
from espnet_pgpt.text.encoder import PHONEMES, TextEncoder
from espnet_pgpt.text.passages import pronounce

READINGS = """
很好 hen2 hao3
我很好 wo3 hen2 hao3
展览馆很好 zhan2 lan2 guan3 hen2 hao3
不要不好 bu2 yao4 bu4 hao3
一个人一天 yi2 ge4 ren2 yi4 tian1
统一思想 tong3 yi1 si1 xiang3
一九一一年一月一日 yi1 jiu3 yi1 yi1 nian2 yi1 yue4 yi1 ri4
一百一十一 yi4 bai3 yi1 shi2 yi1
绳子很长 sheng2 zi5 hen3 chang2
他长得很高 ta1 zhang3 de5 hen3 gao1
银行行长 yin2 hang2 hang2 zhang3
唱得很好 chang4 de5 hen2 hao3
跑得快 pao3 de5 kuai4
你得小心 ni3 dei2 xiao3 xin1
他得了第一 ta1 de2 le5 di4 yi1
慢慢地走 man4 man4 de5 zou3
这块地很大 zhe4 kuai4 di4 hen3 da4
他还没还钱 ta1 hai2 mei2 huan2 qian2
两只猫 liang3 zhi1 mao1
第三行 di4 san1 hang2
他种了树 ta1 zhong4 le5 shu4
衣服干了 yi1 fu2 gan1 le5
他教我 ta1 jiao1 wo3
请重写 qing3 chong2 xie3
他背着书包 ta1 bei1 zhe5 shu1 bao1
他数了三遍 ta1 shu3 le5 san1 bian4
睡不着 shui4 bu4 zhao2
为人民服务 wei4 ren2 min2 fu2 wu4
被选为主席 bei4 xuan3 wei2 zhu3 xi2
加勒比 jia1 le4 bi3
"""


@pytest.mark.parametrize("case", READINGS.strip().split("\n"))
def test_polyphones_and_tone_sandhi(case):
    characters, *syllables = case.split()
    assert mandarin.read(characters) == syllables


def test_english_inside_mandarin_is_spoken():
    words = dict(pronounce("A股的App说hello world", TextEncoder(PHONEMES, ["en", "zh"])))
    assert [" ".join(words[word]) for word in ("A", "app", "world")] == [
        "EY1",
        "AE1 P",
        "W ER1 L D",
    ]
