import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.constants import PAUSE, SPACE
from espnet_pgpt.text.encoder import PHONEMES, TextEncoder, build_table
from espnet_pgpt.text.marks import COMMA, EXCLAMATION, MARKS, PERIOD, QUESTION, WH_QUESTION
from espnet_pgpt.text.passages import fit_words, read_passages
from espnet_pgpt.utils.files import read_yaml

SYMBOLS = [*PHONEMES, *MARKS]
ENCODER = TextEncoder(SYMBOLS, ["en", "zh"])


def marks_in(ids, encoder=ENCODER):
    return [encoder.symbols[index] for index in ids if index in encoder.marks]


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("You did.", [PERIOD]),
        ("You did?", [QUESTION]),
        ("Well; go (now)!", [COMMA, COMMA, EXCLAMATION]),
        ("Really?!", [QUESTION]),
        ("Did you see what he did?", [QUESTION]),
        ("What did you say, John?", [COMMA, WH_QUESTION]),
        ("When he came, did you go?", [COMMA, QUESTION]),
        ("In which year? Is it? Who's there?", [WH_QUESTION, QUESTION, WH_QUESTION]),
        ("Dr. J. Lee paid $3.50 at 5 p.m. today", []),
        ("It is 70 ft. higher, L. Frank says", [COMMA]),
        ("We left at 5 p.m.", [PERIOD]),
        ("你好，再见。好！", [COMMA, PERIOD, EXCLAMATION]),
        ("你叫什么？", [WH_QUESTION]),
        ("你知道他是谁吗？", [QUESTION]),
        ("几乎都来了？", [QUESTION]),
    ],
)
def test_marks(text, marks):
    assert marks_in(ENCODER(text)) == marks


def test_a_mark_stands_between_a_words_sounds_and_its_pause():
    said = " ".join(SYMBOLS[index] for index in ENCODER("Oh, I see?"))
    assert said == "<pause> OW1 <comma> <pause> AY1 <space> S IY1 <question> <pause>"


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (
            "Hi, Mr. Lee! You did?",
            [0, 53, 18, 0, 57, 30, 62, 64, 23, 1, 56, 33, 0, 68, 45, 1, 49, 30, 49, 0],
        ),
        ("你好，是吗？", [0, 82, 143, 1, 77, 114, 0, 87, 180, 1, 81, 96, 0]),
    ],
)
def test_a_table_without_marks_gives_the_ids_of_release_0_2_0(text, ids):
    assert TextEncoder(PHONEMES, ["en", "zh"])(text) == ids


def test_a_table_has_the_marks_of_its_text_and_a_period_stands_in(tmp_path):
    build_table(["One, two."], "phn", 0, tmp_path)
    encoder = TextEncoder(**read_yaml(tmp_path / "text.yaml"))
    assert marks_in(encoder("One, two? Three!"), encoder) == [COMMA, PERIOD, PERIOD]


def test_a_heading_or_an_item_ends_as_a_sentence():
    passages = read_passages(
        "# Fruit (fresh)\n\nBuy these:\n\n- red apples\n- pears\n\nGo", ENCODER
    )
    assert [marks_in(p.ids)[-1] for p in passages] == [PERIOD, COMMA, PERIOD, PERIOD, PERIOD]
    assert all(passage.ends_sentence for passage in passages)


def test_a_sentence_that_was_cut_ends_once_and_keeps_its_kind_of_question():
    *first, last = read_passages("Why " + "do you go on and on " * 20 + "so?", ENCODER)
    assert first
    assert all(marks_in(p.ids) == [COMMA] and not p.ends_sentence for p in first)
    assert marks_in(last.ids) == [WH_QUESTION]
    assert last.ends_sentence


@given(st.lists(st.sampled_from([*',.?!()—，。"', " ", "\n\n", "go", "好", "😀"]), max_size=12))
def test_a_mark_never_starts_a_passage(parts):
    for passage in read_passages("".join(parts) + " end", ENCODER):
        assert passage.ids[1] not in [PAUSE, SPACE, *ENCODER.marks]


@pytest.mark.parametrize("length", range(7, 20))
def test_an_endless_word_keeps_its_mark_after_a_sound(length):
    runs = list(fit_words([("w", [*[2] * length, 99, PAUSE])], limit=10, marks=[99]))
    assert all(run[0][1][0] == 2 and sum(len(ids) for _, ids in run) <= 10 for run in runs)
    assert runs[-1][-1][1][-3:] == [2, 99, PAUSE]
