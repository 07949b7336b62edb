import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.align.hmm import Aligner
from espnet_pgpt.align.rate import LONGEST_PAUSE, relative_lengths, speaking_rate, time_sounds
from espnet_pgpt.constants import PAUSE, SPACE

SYMBOLS, MARK = 8, 7
COUNTS = 100 * np.eye(2 * SYMBOLS, dtype=np.int64)  # each state has a token of its own
COUNTS[:, [1, 2, 3, 14, 15]] = 0  # a pause has one state, and a space and a mark have none


def say(symbols, frames):
    return np.array([2 * s + (n > 0 and s != PAUSE) for s in symbols for n in range(frames)])


@given(symbols=st.lists(st.integers(2, 6), min_size=13, max_size=30), frames=st.integers(2, 8))
def test_the_rate_counts_sounds_and_only_the_start_of_an_inner_pause(symbols, frames):
    tokens = say([PAUSE, *symbols[:5], *[PAUSE] * 9, *symbols[5:], PAUSE], frames)
    expected = 50 * len(symbols) / (len(symbols) * frames + LONGEST_PAUSE)
    assert speaking_rate(*time_sounds(COUNTS, [tokens])) == pytest.approx(expected)


def test_too_little_speech_has_no_rate():
    assert speaking_rate(*time_sounds(COUNTS, [say([PAUSE] * 30 + [3, 4], 4)])) is None


def test_a_language_of_longer_sounds_is_not_taken_for_slow():
    languages = say([2, 3] * 300, 3), say([4, 5] * 300, 6)
    corpus = time_sounds(COUNTS, languages)
    for tokens in languages:
        rate = speaking_rate(*time_sounds(COUNTS, [tokens]), relative_lengths(*corpus))
        assert rate == pytest.approx(speaking_rate(*corpus), rel=0.02)


def test_a_mark_lasts_no_frames_and_stays_where_no_pause_follows():
    text = np.array([PAUSE, 2, MARK, PAUSE, 3, SPACE, 4, MARK, PAUSE])
    tokens = say([PAUSE, 2, 3, PAUSE, 4, PAUSE], 6)
    found, durations = Aligner.from_counts(COUNTS).align(text, tokens, marks=[MARK])
    assert found.tolist() == [PAUSE, 2, MARK, SPACE, 3, PAUSE, 4, MARK, PAUSE]
    assert durations.tolist() == [6, 6, 0, 0, 6, 6, 6, 0, 6]
