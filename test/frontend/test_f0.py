import numpy as np
import pytest
import torch
from scipy.signal import butter, sosfiltfilt

from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.frontend.f0 import (
    F0,
    REGISTER,
    Harmonics,
    contour,
    quantize,
    relative,
    token_octaves,
    track,
)
from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.frontend.pitch import Pitch

TIME = torch.arange(8000) / 16000


def vowel(pitch, formant):
    harmonics = pitch * torch.arange(1, 4000 // pitch)[:, None]
    gains = 0.1 + (-(((harmonics - formant) / 200) ** 2)).exp()
    buzz = (gains * (2 * torch.pi * harmonics * TIME).sin()).sum(0)
    return 0.05 * buzz / buzz.std()


def telephone(speech):
    band = butter(8, [300, 3400], "band", fs=16000, output="sos")
    return torch.from_numpy(sosfiltfilt(band, speech).astype(np.float32))


@pytest.mark.parametrize("channel", [torch.clone, telephone])
@pytest.mark.parametrize("pitch", [75, 122, 210, 290, 520])
def test_it_follows_the_pitch_and_not_the_vowel_or_the_channel(pitch, channel):
    for formant in (500, 800):
        found = contour(channel(vowel(pitch, formant)))
        assert found[3:-3].tolist() == pytest.approx([pitch] * 19, rel=0.015)


def test_a_telephone_leaves_real_voices_their_pitch(real_speech):
    for path in sorted((real_speech / "voices").glob("*.o*"))[::20]:
        speech = torch.from_numpy(read_audio(path, 16000))
        clean, call = (
            f0[voiced].median() for f0, voiced in map(track, (speech, telephone(speech)))
        )
        assert abs(12 * (call / clean).log2()) < 2, path


def test_only_a_fundamental_that_a_telephone_cut_is_put_back():
    transform, f0, speech = MelSpectrogram(16000), torch.full((25,), 110.0), vowel(110, 500)
    whole, call = transform(speech), transform(telephone(speech))
    restore, band = Harmonics(transform).restore, (transform.centres - 110).abs().argmin()
    assert torch.equal(restore(whole, f0), whole)
    restored = restore(call, f0)
    assert torch.equal(restored[:, 8:], call[:, 8:])
    assert call[25, band] < whole[25, band] - 4
    assert whole[25, band] < restored[25, band] < whole[25].max()


def test_it_glides_through_noise_and_silence():
    gap = torch.cat([0.05 * torch.randn(3200), torch.zeros(3200)])
    found, voiced = track(torch.cat([vowel(120, 500), gap, vowel(150, 500)]))
    assert found[27:43].diff().min() > 0
    assert not voiced[27:43].any()
    assert 115 < found.min() < found.max() < 155


def test_a_whisper_has_the_usual_register():
    formants = (butter(1, [f - 120, f + 120], "band", fs=16000, output="sos") for f in (600, 1500))
    whisper = sum(sosfiltfilt(formant, torch.randn(32000)) for formant in formants)
    found, voiced = track(0.3 * torch.from_numpy(whisper).float())
    assert not voiced.any()
    assert found.tolist() == pytest.approx([REGISTER] * 100)


@pytest.mark.parametrize("frontend", [F0(), Pitch(relative=True)])
@pytest.mark.parametrize("frames", [1, 2, 50])
def test_any_length_with_no_voice_has_a_row_a_frame(frontend, frames):
    features = frontend(torch.zeros(320 * frames))
    assert features.shape == (frames, frontend.size)
    assert features.isfinite().all()


def test_tokens_hold_the_contour_about_the_median_of_its_voiced_frames():
    f0, voiced = torch.tensor([100.0, 200, 300, 50, 50, 50]), torch.arange(6) < 3
    found = token_octaves(512)[quantize(relative(f0, voiced), 512)]
    assert (200 * 2 ** found[:3]).tolist() == pytest.approx([100, 200, 300], rel=0.003)
    assert found[3] == token_octaves(512)[0]
