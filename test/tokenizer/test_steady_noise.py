import torch

from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.tokenizer.steady_noise import uncover

TRANSFORM = MelSpectrogram(16000)
UPPER = slice(55, 70)


def hiss(seed):
    return torch.randn(6 * 16000, generator=torch.Generator().manual_seed(seed))


def speech():
    """A second of silence, and then a sound whose upper bands are 20 dB down."""
    gain = torch.where(torch.arange(80) < 30, 1.0, 0.1) * (torch.arange(600)[:, None] >= 100)
    return TRANSFORM.filter(hiss(0), gain.clamp(min=1e-3))


def error(noise):
    """In nepers, where the denoiser's guess is 0.7 too low."""
    true = TRANSFORM(speech())
    guess = true.clone()
    guess[100:, UPPER] -= 0.7
    return float((uncover(guess, TRANSFORM(speech() + noise)) - true)[100:, UPPER].mean())


def test_a_formant_is_found_six_decibels_under_steady_noise():
    assert abs(error(0.2 * hiss(1))) < 0.2


def test_noise_that_comes_and_goes_leaves_the_guess():
    bursts = torch.arange(6 * 16000) // 4000 % 2
    assert abs(error(0.2 * hiss(1) * (bursts + 0.01)) + 0.7) < 0.05


def test_a_clean_recording_stays_as_it_is():
    for mel in (TRANSFORM(speech()), TRANSFORM(torch.zeros(320))):
        torch.testing.assert_close(uncover(mel, mel), mel)
