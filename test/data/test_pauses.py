import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.data.pauses import (
    LONGEST,
    LONGEST_PAUSE,
    find_phrases,
    group_phrases,
    with_margins,
)


def speech(*runs):
    """Take the lengths of speech and of pauses, in turn."""
    return np.concatenate([np.full(length, 1.0 - n % 2) for n, length in enumerate(runs)])


def clips_of(probs, speakers=None):
    phrases = find_phrases(probs, -probs)
    groups = group_phrases(phrases, speakers or [0] * len(phrases))
    return [phrases[group[0]]._replace(end=phrases[group[-1]].end) for group in groups]


def test_a_clip_ends_at_a_long_pause_or_a_new_speaker():
    probs = speech(100, 8, 100, 25, 200, 8, 200, 25, 30, 50, 30)
    assert clips_of(probs) == [(0, 208), (233, 696), (746, 776)]
    assert clips_of(probs, [0] + [1] * 20)[:2] == [(0, 100), (108, 208)]


def test_speech_too_long_for_a_clip_is_cut_at_its_longest_pause():
    assert clips_of(speech(150, 5, 150, 9, 150, 6, 150)) == [(0, 305), (314, 620)]


@given(st.lists(st.integers(4, 60) | st.integers(4, 1500), min_size=1, max_size=30))
def test_all_speech_is_in_one_clip_of_bounded_length(runs):
    clips = clips_of(probs := speech(*runs))
    assert all(0 < clip.frames <= LONGEST for clip in clips)
    covered = np.zeros(len(probs), int)
    for start, end in with_margins(clips, len(probs)):
        covered[start:end] += 1
    assert covered.max() == covered[probs > 0].min() == 1
    for start, end in clips:
        pauses = (len([*run]) for spoken, run in itertools.groupby(probs[start:end]) if not spoken)
        assert max(pauses, default=0) < LONGEST_PAUSE
