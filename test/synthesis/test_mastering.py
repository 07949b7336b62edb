import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.synthesis.mastering import CEILING, PEAK, Master, with_room_tone

FS = 16000


def tone(amplitude, seconds=1.0):
    return amplitude * torch.sin(2 * torch.pi * 997 * torch.arange(round(seconds * FS)) / FS)


@pytest.mark.parametrize("amplitude", [0.03, 0.1, 0.2])
def test_a_tone_gets_the_loudness(amplitude):
    """By BS.1770, a full-scale sine of 997 Hz has -3.01 LUFS."""
    peak = Master(FS, -20.0)(tone(amplitude)).abs().max()
    assert float(20 * peak.log10()) - 3.01 == pytest.approx(-20, abs=0.3)


def test_silence_stays_silent():
    assert not Master(FS, -20.0)(torch.zeros(320)).any()


def test_the_limiter_leaves_a_loud_tone_a_sine():
    found = Master(FS, None)(tone(0.5), torch.full((50,), 4.0))[800:-800]
    torch.testing.assert_close(found, tone(CEILING)[800:-800], atol=0.005, rtol=0)


@given(st.floats(0, 4), st.lists(st.integers(1, 24), max_size=4, unique=True), st.integers(0, 99))
def test_no_chunk_clips_at_any_volume(volume, cuts, seed):
    samples = 0.05 * torch.randn(8000, generator=torch.Generator().manual_seed(seed)) ** 3
    master, edges = Master(FS, -14.0), [0, *(320 * cut for cut in sorted(cuts)), 8000]
    volumes = torch.full((25,), volume)
    found = torch.cat([master(samples, volumes, *span) for span in itertools.pairwise(edges)])
    assert len(found) == len(samples)
    assert found.abs().max() <= min(CEILING, PEAK * volume) + 1e-6


def test_room_tone_has_the_level_and_the_band_of_the_quietest_moment():
    hum = 0.002 * np.sin(2 * np.pi * 200 * np.arange(3200) / FS)
    speech = np.concatenate([tone(0.3), hum]).astype(np.float32)
    padded = with_room_tone(speech, FS, 100, 5 * FS, 0)
    np.testing.assert_array_equal(padded[100 : -5 * FS], speech)
    assert padded[-5 * FS :].std() == pytest.approx(hum.std(), rel=0.1)
    assert np.abs(np.fft.rfft(padded[-FS:])).argmax() == pytest.approx(200, abs=50)
