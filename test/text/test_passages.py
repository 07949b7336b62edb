import re
import unicodedata
from contextlib import suppress

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.ar.requests import stretch
from espnet_pgpt.constants import PAUSE, SPACE
from espnet_pgpt.synthesis.speech import Timed, subtitles
from espnet_pgpt.text.documents.reading import read_document
from espnet_pgpt.text.encoder import PHONEMES, TextEncoder
from espnet_pgpt.text.marks import MARKS
from espnet_pgpt.text.passages import (
    MAX_SYMBOLS,
    NoWords,
    Unspeakable,
    fit_words,
    pronounce,
    read_passages,
    unspeakable_words,
)
from espnet_pgpt.text.sentences import LONGEST, shorten, split_sentences

ENCODER = TextEncoder(PHONEMES, ["en", "zh"])


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee met J. R. Smith at No. 7.", "“Who?” she asked.", "It cost $3.50!", "I didn't."],
        ["The answer was no.", "We left."],
        ["I said no.", "20 minutes later Gen. Lee came to Main St.", "It is on Elm Dr. today."],
        ["1. Go to St. Paul by 5 p.m.", "Then see Fig. 2, etc.", "The U.S. Army has Plan A."],
        ["你好。", "我买了3个。", "I bought 3."],
    ],
)
def test_sentences(sentences):
    assert list(split_sentences(" ".join(sentences))) == sentences


def test_a_long_sentence_is_cut_before_a_clause():
    first, second = "It was " + "very " * 20 + "late", "when the " + "old " * 20 + "man came."
    assert list(shorten(f"{first} {second}")) == [first, second]


def test_a_blank_line_ends_a_heading_and_a_line_break_ends_nothing():
    passages = read_passages("Part one\r\n\r\nit was\r\nlate", ENCODER)
    assert [passage.text for passage in passages] == ["Part one", "it was late"]


def test_digits_are_read_in_their_sentences_language():
    said = [[word for word, _ in p.words] for p in read_passages("我有3个。I have 3.", ENCODER)]
    assert said == [list("我有三个"), ["i", "have", "three"]]


def test_figures_alone_take_the_language_before_them():
    assert [word for word, _ in pronounce("比分如下。\n\n25", ENCODER)][-3:] == list("二十五")
    assert [word for word, _ in pronounce("25", TextEncoder(PHONEMES, ["zh"]))] == list("二十五")


def test_pronounce_gives_words_as_spoken_with_their_phonemes():
    assert pronounce("# $5\n\n好!", TextEncoder([*PHONEMES, *MARKS], ["en", "zh"])) == [
        ("five", ["F", "AY1", "V"]),
        ("dollars", ["D", "AA1", "L", "ER0", "Z"]),
        ("好", ["h", "ao3"]),
    ]


def test_words_in_other_scripts_are_listed_at_once_or_skipped():
    text, english = "He said да.\n\nThen 你好 and\nλόγος, да.", TextEncoder(PHONEMES, ["en"])
    with pytest.raises(InputError) as error:
        read_passages(text, english)
    assert str(error.value).split("\n  ")[1:] == [
        "'да' (Cyrillic): line 1, line 4",
        "'你好' (Mandarin): line 3",
        "'λόγος' (Greek): line 4",
    ]
    skipping = read_document(text, skip_unspeakable=True)
    assert [word for word, _ in pronounce(skipping, english)] == ["he", "said", "then", "and"]
    assert unspeakable_words(skipping, ["en"]) == ["да", "你好", "λόγος", "да"]


def test_a_refusal_is_short_and_names_no_flag():
    with pytest.raises(Unspeakable, match="and 190 more") as error:
        read_passages(" ".join("ж" * size for size in range(1, 201)), ENCODER)
    assert len(str(error.value)) < 1000
    assert "--" not in str(error.value)


@pytest.mark.parametrize("text", ["😀", "---", "<think>No.</think>", "да"])
def test_a_text_with_nothing_to_say_has_its_own_error(text):
    with pytest.raises(NoWords):
        read_passages(read_document(text, skip_unspeakable=True), ENCODER)


SIGNS = [*"<>[]()*_`#|~-=+&\\/{}!:;,.'\"%$^@ \n😀→", "\n\n", "    ", "1. ", "- "]
LOOKS_LIKE_MARKUP = [
    *["\n\n[{}]: {}.\n", "\n- [{}]: {}\n", "[{}]({})", "---\n{}: {}\n---\n", "+++\n{} = {}\n+++\n"],
    *["<{} {}>", "<title>{}</title>{}", "<script>{}</script>{}", "<style> {} {}", "<s>{}</s>{}"],
    *["~~{}~~ {}", "\n```{} {}\n", "${} {}$", "<!-- {} {}", "<?{} {}?>", "&{};{}", "<td>{}<td>{}"],
    *[
        "\n>{} {}",
        "<textarea>{}<svg>{}",
        "\\[{} {}\\]",
        "\n|{}|{}|\n",
        "<think> {} {}",
        "{{{}|{}}}",
    ],
]
MARKERS = {"quokka": "quokka", "zebra": "zebra", "7": "seven", "é": "e", "好": "好", "ж": None}
PARTS = [*SIGNS, *(f" {word} " for word in MARKERS)]
PARTS += [form.format("zebra", "quokka") for form in LOOKS_LIKE_MARKUP]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PARTS), max_size=12))
def test_no_letter_or_digit_is_dropped_without_an_error(parts):
    text = "".join(parts) + "\n\nEnd"
    if "ж" in text:
        with pytest.raises(InputError, match="ж"):
            pronounce(text, ENCODER)
        return
    said = [word.lower().replace("七", "seven") for word, _ in pronounce(text, ENCODER)]
    spoken = iter(said)
    for marker in re.findall("|".join(MARKERS), text):
        assert any(word.startswith(MARKERS[marker]) for word in spoken), said


@settings(max_examples=200)
@given(st.characters(categories=["L", "Nd", "Nl", "No"]))
def test_any_letter_or_digit_is_said_or_refused(character):
    assume(
        character not in "\u2139\u02bb\u02bc\u00ba"
        and not "\U0001f000" <= character <= "\U0001faff"
    )
    assume(unicodedata.category(character) != "Lm")  # these are accents
    with suppress(InputError):
        assert len(pronounce(f"one {character} two", ENCODER)) > 2


@given(
    st.lists(
        st.sampled_from(["word ", "A. ", "1,000 ", "好", "x" * 90, ", ", "\n", "{A1 B}"]),
        max_size=150,
    )
)
def test_no_text_is_lost_and_no_piece_is_too_long(parts):
    pieces = [piece for whole in split_sentences("".join(parts)) for piece in shorten(whole)]
    assert "".join("".join(pieces).split()) == "".join("".join(parts).split())
    assert all(len(piece) <= LONGEST and piece.count("{") == piece.count("}") for piece in pieces)


@pytest.mark.parametrize("text", ["again and " * 300, "9,876,543,210 " * 40, "ha" * 900])
def test_text_with_no_punctuation_is_all_said_in_passages_that_fit(text):
    passages = read_passages(text, ENCODER)
    assert all(len(passage.ids) <= MAX_SYMBOLS + 1 for passage in passages)
    if " " in text:
        sounds = [s for passage in passages for s in passage.ids if s > SPACE]
        assert sounds == [s for s in ENCODER(text) if s > SPACE]


@given(st.lists(st.tuples(st.integers(1, 24), st.sampled_from([PAUSE, SPACE])), min_size=1))
def test_runs_fit_and_keep_every_sound_in_order(shapes):
    words = [("w", [*range(2, 2 + length), gap]) for length, gap in shapes]
    runs = [[s for _, ids in run for s in ids] for run in fit_words(words, limit=10)]
    assert [s for run in runs for s in run if s > SPACE] == [
        s for _, ids in words for s in ids[:-1]
    ]
    assert all(2 <= len(run) <= 10 for run in runs)


@given(st.lists(st.sampled_from([0, 2, 3, 9]), min_size=1), st.floats(0.5, 2))
def test_stretching_loses_no_sound_and_no_time(durations, factor):
    found = stretch(torch.tensor(durations), factor)
    assert (found > 0).tolist() == [frames > 0 for frames in durations]
    assert abs(found.sum() - sum(durations) * factor) < 1


def test_subtitles_show_markup_as_text():
    cue = subtitles([Timed("<i>a</i> --> {\\b1}", 3661.5, 3662)])
    assert cue.replace("\u2060", "") == "1\n01:01:01,500 --> 01:01:02,000\n<i>a</i> --> {\\b1}\n\n"
    assert cue.count("-->") == 1
    assert "<i" not in cue
