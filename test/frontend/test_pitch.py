import pytest
import torch
from torch.nn.functional import cosine_similarity

from espnet_pgpt.frontend.pitch import Pitch, contour

TIME = torch.arange(8000) / 16000


def vowel(pitch, formant):
    harmonics = pitch * torch.arange(1, 4000 // pitch)[:, None]
    gains = 0.1 + (-(((harmonics - formant) / 200) ** 2)).exp()
    buzz = (gains * (2 * torch.pi * harmonics * TIME).sin()).sum(0)
    return 0.05 * buzz / buzz.std()


@pytest.mark.parametrize("pitch", [75, 120, 210, 290])
def test_it_follows_the_pitch_and_not_the_vowel(pitch):
    frontend = Pitch()
    for formant in (300, 800):
        found = contour(frontend.magnitude(vowel(pitch, formant)))
        assert found[3:-3].tolist() == pytest.approx([pitch] * 19, rel=0.01)
    one, other = (frontend(vowel(pitch, formant))[3:-3] for formant in (300, 800))
    assert cosine_similarity(one, other).min() > 0.97


def test_it_glides_through_noise_and_silence():
    gap = torch.cat([0.05 * torch.randn(3200), torch.zeros(3200)])
    found = contour(Pitch().magnitude(torch.cat([vowel(120, 500), gap, vowel(150, 500)])))
    assert found[27:43].diff().min() > 0
    assert 115 < found.min() < found.max() < 155


@pytest.mark.parametrize("frames", [1, 2, 50])
def test_any_length_with_no_voice_has_a_row_a_frame(frames):
    features = Pitch()(torch.zeros(320 * frames))
    assert features.shape == (frames, 64)
    assert features.isfinite().all()
