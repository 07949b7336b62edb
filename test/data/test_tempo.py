import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.data.tempo import change_tempo

TONE = np.sin(2 * np.pi * 200 * np.arange(8000) / 16000).astype(np.float32)


@given(st.integers(320, len(TONE)), st.floats(1 / 32, 32))
def test_any_tempo_gives_its_exact_length(length, tempo):
    assert len(change_tempo(TONE[:length], 16000, tempo)) == round(length / tempo)


@pytest.mark.parametrize("tempo", [0.25, 0.7, 4])
def test_a_tone_keeps_its_frequency(tempo):
    spectrum = np.abs(np.fft.rfft(change_tempo(TONE, 16000, tempo), 32000))
    assert spectrum.argmax() / 2 == pytest.approx(200, abs=4)
