import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypinyin.pinyin_dict import pinyin_dict

from espnet_pgpt import InputError
from espnet_pgpt.constants import PAUSE, SPACE
from espnet_pgpt.text import english, mandarin
from espnet_pgpt.text.encoder import PHONEMES, TextEncoder, build_table
from espnet_pgpt.text.words import split_words
from espnet_pgpt.utils.files import read_yaml

ENCODER = TextEncoder(PHONEMES, ["en", "zh"])


def spelt(text):
    return " ".join(PHONEMES[index] for index in ENCODER(text))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("1,234 or 1000", "one thousand two hundred and thirty four or one thousand"),
        ("in 1984, the 1990s", "in nineteen eighty four the nineteen nineties"),
        ("-3.14% of .5", "minus three point one four percent of point five"),
        ("$1.50 or £2 million", "one dollar fifty cents or two million pounds"),
        ("the 21st at 9:05", "the twenty first at nine oh five"),
        ("Dr. Who & Mr Bean, #1", "doctor who and mister bean number one"),
        ("agent 007, pages 3-4", "agent zero zero seven pages three to four"),
        ("“It’s a naïve ﬁ\u00adx”", "it's a naive fix"),
        (
            "5 km at 1 mph, 6ft, -2.5°C",
            "five kilometers at one mile per hour six feet minus two point five degrees celsius",
        ),
        ("at 5 p.m. or 9:30am", "at five pee em or nine thirty ay em"),
        ("1½ cups, 3/4 full", "one and a half cups three quarters full"),
        ("Jan. 3, 2024-02-29", "january third february twenty ninth twenty twenty four"),
        ("from 1914-1918", "from nineteen fourteen to nineteen eighteen"),
        ("call 555-0134", "call five five five zero one three four"),
        ("$3.5m or 20€", "three point five million dollars or twenty euros"),
        ("e.g. No. 7 vs. Mt. Fuji etc.", "for example number seven versus mount fuji et cetera"),
        ("St. Paul is on Main St. now", "saint paul is on main street now"),
        ("the US told us, the U.S.A. too", "the u s told us the u s ay too"),
        ("version 1.2.10 at a.org", "version one point two point ten at a dot org"),
        ("I paid 5 for the 饺子 today", "i paid five for the 饺子 today"),
        ("涨了5%", "涨了百分之五"),
    ],
)
def test_words(text, said):
    assert " ".join(word.text for word in split_words(text)) == said


def test_punctuation_asks_for_a_pause():
    assert spelt("Hi, Mr. Lee!") == "<pause> HH AY1 <pause> M IH1 S T ER0 <space> L IY1 <pause>"


def test_case_changes_nothing():
    assert ENCODER("IT WAS US") == ENCODER("It was us.")


def test_a_word_in_no_dictionary_is_guessed():
    assert spelt("blorf") == "<pause> B L AO1 R F <pause>"


def test_a_pronunciation_may_be_spelt_out():
    assert spelt("I {R EH1 D}, {hang2 lv4}") == (
        "<pause> AY1 <space> R EH1 D <pause> h ang2 <space> l v4 <pause>"
    )
    assert ENCODER("a {plain} word") == ENCODER("a plain word")
    for wrong in ("{R EH D1}", "{xqz2}"):
        with pytest.raises(InputError, match=r"no sound|not pinyin"):
            ENCODER(wrong)


def test_mandarin_and_english_share_a_table():
    expected = "<pause> n i2 <space> h ao3 <pause> sh iii4 <space> OW1 K EY1 <pause>"
    assert spelt("你好，是OK") == expected
    assert len(set(PHONEMES)) == len(PHONEMES)


def test_the_table_holds_every_reading():
    readings = " ".join(reading.partition("#")[0] for reading in english.dictionary().values())
    one_of_each = {sounds.split(",")[0]: chr(code) for code, sounds in pinyin_dict.items()}
    syllables = [mandarin.pronounce(c)[0] for c in one_of_each.values() if "一" <= c <= "鿿"]
    assert set(readings.split()).union(*syllables) <= set(PHONEMES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no words"), (" ... ", "no words"), ("да", "cyrillic"), ("I ♥ you", "heart")],
)
def test_what_cannot_be_said_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        ENCODER(text)


def test_a_language_that_was_not_trained_is_refused():
    with pytest.raises(InputError, match="not trained on Mandarin"):
        TextEncoder(PHONEMES, ["en"])("Say 你好")


@given(st.text() | st.text("abmst '-,.:/{}$%0129 好", max_size=30))
def test_any_text_is_refused_or_has_sounds_between_all_its_gaps(text):
    try:
        ids = ENCODER(text)
    except InputError:
        return
    gaps = "".join("_" if index in (PAUSE, SPACE) else "x" for index in ids)
    assert ids[0] == ids[-1] == PAUSE
    assert "__" not in gaps


def test_sentencepiece_spells_words_it_never_saw(tmp_path):
    build_table(["the cat sat on the mat"] * 5, "bpe", 300, tmp_path)
    conf = read_yaml(tmp_path / "text.yaml")
    pieces = [conf["symbols"][index] for index in TextEncoder(**conf)("The z, cat")]
    assert pieces == ["<pause>", "the", "<space>", "<0x7A>", "<pause>", "cat", "<pause>"]
    assert conf["languages"] == ["en"]
