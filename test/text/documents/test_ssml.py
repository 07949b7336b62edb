import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.text.documents.document import PAUSES, Style
from espnet_pgpt.text.encoder import PHONEMES, TextEncoder
from espnet_pgpt.text.passages import pronounce, read_passages

ENCODER = TextEncoder(PHONEMES, ["en", "zh"])


def read(body):
    return read_passages(f"<speak>{body}</speak>", ENCODER)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            '<sub alias="World Wide Web">WWW</sub> &amp; <emphasis>more</emphasis>',
            "world wide web and more",
        ),
        ('<say-as interpret-as="characters">cab1</say-as>', "C A B one"),
        ('<say-as interpret-as="digits">120</say-as>', "one two zero"),
        ('<say-as interpret-as="cardinal">1905</say-as>', "one thousand nine hundred and five"),
        ('<say-as interpret-as="ordinal">XII</say-as>', "twelfth"),
        (
            '<say-as interpret-as="date" format="dmy">1/2/2003</say-as>',
            "february first two thousand and three",
        ),
        ('<say-as interpret-as="telephone">911</say-as>', "nine one one"),
        ('<say-as interpret-as="song">2 km</say-as>', "two kilometers"),
        ('<say-as interpret-as="date" format="my">13/14</say-as>', "thirteen fourteenths"),
        ('他是<say-as interpret-as="ordinal">2</say-as>名', "他 是 第 二 名"),
    ],
)
def test_words(body, words):
    assert " ".join(word for passage in read(body) for word, _ in passage.words) == words


@pytest.mark.parametrize(
    "attributes", ['ph="təˈmɑːtoʊ"', 'alphabet="cmu-arpabet" ph="T AH0 M AA1 T OW0"']
)
def test_phoneme(attributes):
    text = '<?xml version="1.0"?>\n<speak xmlns="http://www.w3.org/2001/10/synthesis">\n'
    text += f"<phoneme {attributes}>tomato</phoneme></speak>"
    assert pronounce(text, ENCODER) == [("tomato", ["T", "AH0", "M", "AA1", "T", "OW0"])]
    assert read_passages(text, ENCODER)[0].text == "tomato"


def test_comments_may_stand_around_it():
    text = "<!-- a --><speak>Go</speak >\n<!-- b -->\n<?c?>\n"
    assert [word for word, _ in pronounce(text, ENCODER)] == ["go"]


@pytest.mark.parametrize(("inner", "rate"), [("50%", 0.5), ("100%", 1), ("+50%", 0.75)])
def test_a_rate_is_of_the_default_unless_it_has_a_sign(inner, rate):
    (passage,) = read(f'<prosody rate="50%"><prosody rate="{inner}">a</prosody></prosody>')
    assert passage.style.rate == rate


def test_breaks_add_up_and_end_no_sentence():
    body = '<break time="1s"/>Wait <break time="300ms"/> <break time="0.2s"/>'
    body += " for it<p>Now</p>Go<break/>"
    assert [(p.text, p.lead, p.pause, p.ends_sentence) for p in read(body)] == [
        ("Wait", 1, 0.5, False),
        ("for it", 0, 0, True),
        ("Now", 0, PAUSES["paragraph"], True),
        ("Go", 0, 0.5, True),
    ]


def test_a_break_may_stand_before_a_paragraph_or_a_decimal_point():
    passages = read('<break time="1s"/><p>Add <break/>.5</p>')
    assert [(passage.text, passage.lead) for passage in passages] == [("Add", 1), (".5", 0)]


def test_styles_nest_and_punctuation_stays_with_its_word():
    inner = '<prosody rate="50%" pitch="+12st" volume="-20dB">you</prosody>?'
    passages = read(f'<voice name="ann"><prosody rate="fast">Is it {inner}</prosody></voice> Yes.')
    assert [(passage.text, passage.styles) for passage in passages] == [
        ("Is it you?", [Style("ann", 1.25), Style("ann", 1.25), Style("ann", 0.5, 2, 0.1)]),
        ("Yes.", [Style()]),
    ]


@pytest.mark.parametrize(
    ("body", "stressed"),
    [
        ("It cost [$5] more", "five dollars"),
        ("It cost $5 [million] more", "million"),
        ("Dr. Lee lives at [21] Elm St. now", "twenty one"),
        ("No, no, [no], no", "no"),
        ("It is un[believ]able", "unbelievable"),
        ('She said "[go. Go] now"', "go go"),
        ('Wait<break/>, [<sub alias="for me">4me</sub>] here', "for me"),
        ("我有[3个]苹果", "三 个"),
    ],
)
def test_a_style_goes_with_its_words_and_changes_no_reading(body, stressed):
    found = read(body.replace("[", "<emphasis>").replace("]", "</emphasis>"))
    plain = read(body.replace("[", "").replace("]", ""))
    assert [(p.text, p.words) for p in found] == [(p.text, p.words) for p in plain]
    pairs = (pair for p in found for pair in zip(p.words, p.styles, strict=True))
    assert " ".join(word for (word, _), style in pairs if style.emphasis) == stressed


@given(
    st.lists(st.tuples(st.sampled_from(["so", "far,", "Go.", "then"]), st.booleans()), max_size=90)
)
def test_each_word_keeps_its_style_in_any_sentence(words):
    body = " ".join(f"<emphasis>{word}</emphasis>" if own else word for word, own in words)
    found = [bool(style.emphasis) for p in read(f"{body} end") for style in p.styles]
    assert found == [own for _, own in words] + [False]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a & b", "not well-formed.*line 1"),
        ("<shout>a</shout>", "<shout> is not supported"),
        ('<break time="soon"/>a', "500ms"),
        ('<break time="999s"/>a', "up to 60s"),
        ('<break time="40s"/><s/><break time="40s"/>a', "in a row"),
        ('<break time="60s"/>a' * 11, "in all ten minutes"),
        ('<prosody rate="900%">a</prosody>', "0.5 to 2 times"),
        ('<prosody pitch="200Hz">a</prosody>', "-2st"),
        ('<prosody contour="(0%,+20Hz)">a</prosody>', "not contour"),
        ('<phoneme ph="ʘa">a</phoneme>', "no sound"),
        ('<emphasis level="huge">a</emphasis>', "moderate, strong, not huge"),
        ("<voice>a</voice>", "lacks its name"),
        ("<s>" * 200 + "a" + "</s>" * 200, "too deeply"),
    ],
)
def test_bad_ssml_is_refused_with_its_cause(body, cause):
    with pytest.raises(InputError, match=cause):
        read(body)
