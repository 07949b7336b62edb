import pytest
import tiny
import torch

from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.frontend.pitch import Pitch, contour
from espnet_pgpt.vocoder.source_filter import match_mel, source_filter


@pytest.mark.parametrize(("fs", "hop"), [(16000, 160), (24000, 240)])
def test_its_loudness_follows_the_mels(fs, hop):
    transform = MelSpectrogram(fs, 1024, 4 * hop, hop)
    speech = torch.from_numpy(tiny.sound(fs, fs=fs))
    found = source_filter(transform, transform(speech), torch.full((50,), 140.0))
    levels = [x.view(20, -1).std(1).log() for x in (found, speech)]
    gain = levels[0] - levels[1]
    assert gain.std() < 0.15
    assert 0 < gain.mean() < 0.6  # the emphasis of formants adds a little


def test_it_has_the_pitch_that_it_is_given_and_not_the_mels():
    transform, pitch = MelSpectrogram(16000), torch.linspace(100, 130, 50)
    found = source_filter(transform, transform(torch.from_numpy(tiny.sound(16000))), pitch)
    assert (contour(Pitch().magnitude(found)) / pitch - 1).abs().median() < 0.01


def test_a_single_frame():
    found = source_filter(MelSpectrogram(16000), torch.full((2, 80), -4.0), torch.tensor([99.0]))
    assert found.shape == (320,)
    assert found.isfinite().all()


def test_matching_gives_back_a_sharp_mel():
    transform, speech = MelSpectrogram(16000), torch.from_numpy(tiny.sound(16000))
    mel, f0 = transform(speech), contour(Pitch().magnitude(speech))
    errors = [
        (transform(vocode(transform, mel, f0)) - mel).abs().mean()
        for vocode in (match_mel, source_filter)
    ]
    assert errors[0] < 0.1 < errors[1]
