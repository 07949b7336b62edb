import pytest
import tiny
import torch

from espnet_pgpt.frontend.f0 import contour
from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.vocoder.source_filter import Source, match_mel, pulse_train, source_filter


def source(f0, fs=16000):
    return Source(f0, torch.randn(len(f0) * fs // 50))


@pytest.mark.parametrize(("fs", "hop"), [(16000, 160), (24000, 240)])
def test_its_loudness_follows_the_mels(fs, hop):
    transform = MelSpectrogram(fs, 1024, 4 * hop, hop)
    speech = torch.from_numpy(tiny.sound(fs, fs=fs))
    found = source_filter(transform, transform(speech), source(torch.full((50,), 140.0), fs))
    levels = [x.view(20, -1).std(1).log() for x in (found, speech)]
    gain = levels[0] - levels[1]
    assert gain.std() < 0.15
    assert 0 < gain.mean() < 0.6  # the emphasis of formants adds a little


def test_it_has_the_pitch_that_it_is_given_and_not_the_mels():
    transform, pitch = MelSpectrogram(16000), torch.linspace(100, 130, 50)
    found = source_filter(transform, transform(torch.from_numpy(tiny.sound(16000))), source(pitch))
    assert (contour(found) / pitch - 1).abs().median() < 0.01


def test_a_single_frame():
    found = source_filter(
        MelSpectrogram(16000), torch.full((2, 80), -4.0), source(torch.tensor([99.0]))
    )
    assert found.shape == (320,)
    assert found.isfinite().all()


def test_matching_gives_back_a_sharp_mel():
    transform, speech = MelSpectrogram(16000), torch.from_numpy(tiny.sound(16000))
    mel, f0 = transform(speech), contour(speech)
    made = match_mel(transform, mel, source(f0), 12), source_filter(transform, mel, source(f0))
    errors = [(transform(own) - mel).abs().mean() for own in made]
    assert errors[0] < 0.1 < errors[1]


def test_pulses_go_on_from_the_cycles_before_them():
    f0 = torch.linspace(100, 170, 4000)
    later = pulse_train(f0[1500:], 16000, float(f0[:1500].double().sum()) / 16000)
    torch.testing.assert_close(later, pulse_train(f0, 16000)[1500:], atol=0.01, rtol=0)


@pytest.mark.parametrize(
    ("fs", "size", "hop"), [(16000, 640, 160), (24000, 1024, 240), (16000, 801, 320)]
)
def test_the_inverse_stft_gives_the_samples_back(fs, size, hop):
    transform, speech = MelSpectrogram(fs, 1024, size, hop), torch.randn(7 * hop)
    found, inner = transform.istft(transform.stft(speech)), slice(size // 2, -size // 2)
    assert len(found) == len(speech)
    torch.testing.assert_close(found[inner], speech[inner], atol=1e-4, rtol=0)
