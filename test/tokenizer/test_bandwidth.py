import numpy as np
import pytest
import tiny
import torch

from espnet_pgpt.data.audio import resample
from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.tokenizer.bandwidth import bandwidth, extend
from espnet_pgpt.tokenizer.postnet import Postnet

EXTRACTOR = FeatureExtractor(tiny.read(tiny.TEMPLATE / "conf/features.yaml")["mel"])
CENTRES = EXTRACTOR.mel.centres


def mel_at(fs):
    samples = resample(resample(tiny.sound(48000, fs=48000), 48000, fs), fs, EXTRACTOR.fs)
    return EXTRACTOR(torch.from_numpy(np.ascontiguousarray(samples)))["mel"][None]


def bands_of(mel):
    return bandwidth(mel, torch.ones(mel.shape[:2], dtype=torch.bool), CENTRES)


@pytest.mark.parametrize("fs", [8000, 11025, 16000, 22050])
def test_a_narrow_recording_is_extended_from_just_under_its_edge(fs):
    narrow, whole = mel_at(fs), mel_at(48000)
    bands = int(bands_of(narrow))
    assert 0.85 < CENTRES[bands - 1] / (fs / 2) < 1
    extended = extend(narrow, bands_of(narrow))
    assert torch.equal(extended[..., :bands], narrow[..., :bands])
    assert (extended - whole)[..., bands : bands + 2].mean().abs() < 0.7


def test_a_full_band_recording_stays_as_it_is():
    mel = mel_at(48000)
    assert torch.equal(extend(mel, bands_of(mel)), mel)


def test_padding_has_no_treble():
    mel = mel_at(16000)
    padded = torch.nn.functional.pad(mel, (0, 0, 0, 10))
    mask = torch.arange(padded.shape[1])[None] < mel.shape[1]
    assert bandwidth(padded, mask, CENTRES) == bands_of(mel)


def test_the_discriminator_judges_no_band_that_a_recording_lacks():
    postnet, real = Postnet(16, 1, 8, **tiny.DECODER["postnet"]), torch.randn(2, 9, 16)
    fake, grade = torch.randn(2, 9, 16, requires_grad=True), torch.zeros(2).long()
    losses = postnet.losses(fake, real, 0 * real, grade, real[..., 0] < 99, torch.tensor([16, 10]))
    (losses["adversarial"] + losses["matching"]).backward()
    assert fake.grad.any(1).sum(1).tolist() == [16, 10]
