import numpy as np

from espnet_pgpt.data.pauses import Span
from espnet_pgpt.recordings.speakers import by_main_speaker


def test_a_phrase_that_runs_into_another_speakers_turn_goes_with_it():
    phrases = [Span(start, start + 100) for start in (0, 100, 200, 300, 450, 600, 750)]
    voices = np.eye(2)[[0, 0, 0, 1, 0, 0, 0]]
    assert by_main_speaker(phrases, voices) == [True, True, False, False, True, True, True]
