import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.recordings.matching import Script

BOOK = """\
Preface
Nobody reads the preface of a book aloud, and it was a long one.
Chapter One
Mr. Pastrini came in 1984—alone. "Is that the man?" said Franz.
It was the man. This sentence was skipped by the reader altogether. He sat down by the door.
"Yes."
The night was long, and the road to Rome was longer.
Index
"""


def match(text, heard):
    script = Script(text)
    found = script.match(heard, [len(clip) / 15 for clip in heard])
    return [text for text, _ in found], [text for _, text in script.unread()]


def test_the_users_words_are_kept_and_what_was_not_read_is_left_out():
    clips = {
        "This is a public domain recording, read by Ann.": "",
        "Chapter 1": "Chapter One",
        "Mister Pass Trini came in nineteen eighty-four a loan": "Mr. Pastrini came in 1984—alone.",
        "Is that the man, said France.": '"Is that the man?" said Franz.',
        "It was the man he sat down by the door.": "It was the man. He sat down by the door.",
        "Yes!": '"Yes."',
        "A knight was long and the road": "The night was long, and the road",
        "The night was long and, excuse me I have to cough, the road to Rome": "",
        "And the road to Rome was longer.": "and the road to Rome was longer.",
    }
    texts, unread = match(BOOK, list(clips))
    assert texts == list(clips.values())
    assert unread[0].startswith("Preface Nobody")
    assert unread[0].endswith("a long one.")
    assert unread[1:] == ["This sentence was skipped by the reader altogether.", "Index"]


@pytest.mark.parametrize("text", ["", "...", "Quite another book, about nothing of the kind."])
def test_a_text_that_is_not_the_recordings_matches_nothing(text):
    assert match(text, ["He sat down by the door.", ""])[0] == ["", ""]


def test_mandarin_is_matched_by_character():
    texts, _ = match(
        "前言不读。今天天气很好，我们去公园。明天下雨。", ["今天天汽很好", "我们去公园"]
    )
    assert texts == ["今天天气很好，", "我们去公园。"]


@given(st.integers(0, 10**6))
def test_misheard_clips_get_their_own_words_in_any_order(seed):
    draw = random.Random(seed)
    vocabulary = [
        "".join(draw.choices("abcdefghijklmnop", k=draw.randint(3, 8))) for _ in range(300)
    ]
    clips = [draw.choices(vocabulary, k=draw.randint(12, 30)) for _ in range(12)]
    order = [*range(6, 11), *range(1, 5)]
    heard = [" ".join(w + "x" * (draw.random() < 0.1) for w in clips[n]) for n in order]
    texts, _ = match(" ".join(word for clip in clips for word in clip).upper(), heard)
    assert texts == [" ".join(clips[n]).upper() for n in order]
