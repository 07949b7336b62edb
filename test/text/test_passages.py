import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.ar.generation import stretch
from espnet_pgpt.constants import PAUSE, SPACE
from espnet_pgpt.synthesis.speech import Timed, subtitles
from espnet_pgpt.text.encoder import PHONEMES, TextEncoder
from espnet_pgpt.text.passages import MAX_SYMBOLS, fit_words, read_passages
from espnet_pgpt.text.sentences import LONGEST, split_sentences

ENCODER = TextEncoder(PHONEMES, ["en", "zh"])


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee met J. R. Smith at No. 7.", "“Who?” she asked.", "It cost $3.50!", "I didn't."],
        ["The answer was no.", "We left."],
        ["你好。", "我买了3个。", "I bought 3."],
    ],
)
def test_sentences(sentences):
    assert list(split_sentences(" ".join(sentences))) == sentences


def test_a_blank_line_ends_a_heading_and_a_line_break_ends_nothing():
    assert list(split_sentences("Part one\r\n\r\nit was\r\nlate")) == ["Part one", "it was late"]


def test_digits_are_read_in_their_sentences_language():
    said = [[word for word, _ in p.words] for p in read_passages("我有3个。I have 3.", ENCODER)]
    assert said == [list("我有三个"), ["i", "have", "three"]]


@given(
    st.lists(
        st.sampled_from(["word ", "A. ", "1,000 ", "好", "x" * 90, ", ", "\n", "{A1 B}"]),
        max_size=150,
    )
)
def test_no_text_is_lost_and_no_piece_is_too_long(parts):
    pieces = list(split_sentences("".join(parts)))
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
