"""The postnet, the prompt's attention and denoiser, and augmentation."""

import math

import pytest
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.constants import POOR
from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.frontend.f0 import Harmonics
from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.tokenizer.attention import CrossAttention, Memory
from espnet_pgpt.tokenizer.augment import SNR, Augmentation, warp
from espnet_pgpt.tokenizer.postnet import Postnet
from espnet_pgpt.tokenizer.training import Part, TrainableTokenizer
from espnet_pgpt.vocoder.source_filter import pulse_train

MEL = MelSpectrogram(16000)
SPEECH = [torch.from_numpy(tiny.sound(n, seed=n)) for n in (16000, 9000, 12000)]


@pytest.fixture(scope="module")
def relative():
    acoustic = {"type": "pitch", "relative": True}
    return FeatureExtractor(tiny.MEL, semantic={"type": "filterbank"}, acoustic=acoustic)


def build(extractor, **changes):
    conf = tiny.MODELS["tokenizer"] | tiny.DECODER | {"prompt_frames": 30} | changes
    conf["flow"] = conf["flow"] | {"attention": tiny.ATTENTION}
    return TrainableTokenizer(extractor, **conf)


def cached(extractor, fill=0):
    rows = [extractor(samples) for samples in SPEECH]
    return {k: v for n in rows[0] for k, v in tiny.padded(n, [r[n] for r in rows], fill).items()}


def test_each_side_of_the_adversarial_loss_trains_only_itself():
    postnet, (smooth, real) = Postnet(16, 2, 8, **tiny.DECODER["postnet"]), torch.randn(2, 3, 9, 32)
    grade, mask = torch.zeros(3).long(), torch.ones(3, 9).bool()
    for name in ("discriminator", "adversarial", "matching", "postnet"):
        postnet.zero_grad()
        fake = postnet(smooth, 0 * smooth, 0 * smooth, torch.randn(3, 9, 8), grade)
        postnet.losses(fake, real, 0 * real, grade, mask, grade + 16)[name].backward()
        moved = {n.startswith("discr") for n, p in postnet.named_parameters() if p.grad is not None}
        assert moved == {name == "discriminator"}


def test_the_postnet_adds_the_texture_that_a_distance_averages_away():
    postnet, flat = Postnet(16, 1, 4, **tiny.DECODER["postnet"]), torch.zeros(4, 16, 16)
    grade, mask = torch.zeros(4).long(), torch.ones(4, 16).bool()
    optimizer = torch.optim.Adam(postnet.parameters(), 0.004, (0.5, 0.9))
    for _ in range(150):
        fake = postnet(flat, flat, flat, flat[..., :4], grade)
        losses = postnet.losses(fake, 0.3 * torch.randn_like(flat), flat, grade, mask, grade + 16)
        optimizer.zero_grad()
        sum(losses.values()).backward()
        optimizer.step()
    assert 0.15 < fake.std(1).mean() < 0.45


@given(frames=st.integers(1, 20), n_mels=st.sampled_from([10, 16, 25]))
def test_the_postnet_takes_any_size(frames, n_mels):
    postnet, mel = Postnet(n_mels, 2, 4, widths=[4, 4, 4]), torch.randn(1, frames, 2 * n_mels)
    assert postnet(mel, mel, mel, mel[..., :4], torch.zeros(1).long()).shape == mel.shape


def test_the_discriminator_sees_the_cleanest_rows_once_it_has_started(relative):
    model = build(relative, postnet=tiny.DECODER["postnet"] | {"share": 0.4, "start_step": 1})
    grade = torch.tensor([2, 0, 2, 1, 2])
    assert not model.adversarial_rows(grade).any()
    model.steps += 1
    assert model.adversarial_rows(grade).tolist() == [False, True, False, True, False]


@given(lengths=st.lists(st.integers(2, 54), min_size=1, max_size=4))
def test_a_prompt_shares_no_frame_with_its_target(relative, lengths):
    time = torch.arange(54.0).expand(len(lengths), -1)[..., None]
    parts = build(relative).split(Part(time, time, None, torch.tensor(lengths)))
    for row, length in enumerate(lengths):
        frames = torch.cat([part.mel[row, : part.lengths[row], 0] for part in parts])
        assert sorted(frames.tolist()) == list(range(length))


def test_attention_ignores_hidden_frames_and_copes_with_none():
    layer, x, frames = CrossAttention(8, 2), torch.randn(1, 3, 8), torch.randn(1, 5, 8)
    visible = (torch.arange(5) < 2)[None, None]
    torch.testing.assert_close(
        layer(x, Memory(frames, visible)), layer(x, Memory(frames[:, :2], visible[..., :2]))
    )
    assert layer(x, Memory(frames, visible & False)).isfinite().all()


def test_padding_changes_no_loss(relative):
    results = []
    for fill in (0.0, 7.0):
        torch.manual_seed(0)
        model = build(relative, augmentation={"warp": 1.0, "noise": 1.0, "reverberation": 1.0})
        results.append(model(**cached(relative, fill))[1])
    assert {"denoiser_loss", "adversarial_loss"} < results[0].keys()
    torch.testing.assert_close(*results)


def test_a_poor_recording_does_not_teach_the_denoiser(relative):
    model, batch = build(relative, augmentation={"noise": 1.0}), cached(relative)
    for grade in (POOR, POOR - 1):
        stats = model(**batch | {"grade": torch.full((len(batch["mel"]), 1), grade)})[1]
        assert bool(stats["denoiser_loss"]) == (grade < POOR)
    mel = torch.randn(1, 20, model.denoiser.input.in_features)
    untrained = model.denoiser(mel, torch.ones(1, 20, dtype=torch.bool))
    assert (untrained - mel).norm() < 0.03 * mel.norm()


def test_the_denoiser_learns_to_take_noise_out(relative):
    model, batch = build(relative, postnet=None, augmentation={"noise": 1.0}), cached(relative)
    tiny.fit(model, batch, steps=60)
    clean = model.stack(batch["mel"][:1])
    noisy = model.stack(relative(SPEECH[0] + 0.03 * torch.randn(16000))["mel"][None])
    target = model.mel_standardizer(clean)
    before = (model.mel_standardizer(noisy) - target).square().mean()
    assert (model.denoise(noisy, torch.tensor([50])) - target).square().mean() < 0.5 * before


def test_relative_tokens_hold_the_contour_and_not_the_register(relative):
    contour = 2 ** (0.3 * torch.linspace(-1, 1, 16000))
    low, high = (relative(pulse_train(f0 * contour, 16000)) for f0 in (110, 210))
    assert (high["f0"] / low["f0"])[:, 0].median() == pytest.approx(210 / 110, rel=0.02)
    read = relative.frontends["acoustic"].invert
    assert (read(high["acoustic"]) / read(low["acoustic"])).log2().abs().median() < 0.02


def test_a_telephone_prompt_keeps_its_band_and_loses_the_rest():
    mel, mask = torch.full((20, 10, 80), -2.0), torch.ones(20, 10, dtype=torch.bool)
    lost = mel - Augmentation(telephone=1.0).degrade(mel, mask, MEL)
    assert lost[..., (MEL.centres > 900) & (MEL.centres < 2000)].max() < 0.05
    assert lost[..., (MEL.centres < 50) | (MEL.centres > 6000)].min() > 1.5


def test_a_low_floor_keeps_a_pause_as_quiet_as_it_was():
    pause = 3e-5 * torch.randn(8000)  # 64 dB under the speech
    assert MEL(pause).max() == MEL(pause).min()
    quiet, loud = map(MelSpectrogram(16000, floor=1e-5), (pause, 100 * pause))
    assert (loud - quiet).median() == pytest.approx(math.log(100), abs=0.01)


def ripple(f0):
    return MEL(pulse_train(torch.full((8000,), f0), 16000))[None, 20:30]


@pytest.mark.parametrize("f0", [110.0, 240.0])
def test_the_comb_lies_where_the_harmonics_do(f0):
    comb = Harmonics(MEL)(torch.full((1, 4), f0))[0, 0, :30]
    assert torch.stack([comb, ripple(f0)[0, 0, :30]]).corrcoef()[0, 1] > 0.85


def test_a_warp_moves_the_harmonics_by_its_factor():
    same, moved = warp(ripple(200.0).repeat(2, 1, 1), torch.tensor([1, 1.15]), MEL.centres)
    torch.testing.assert_close(same, ripple(200.0)[0], atol=1e-3, rtol=0)
    assert torch.stack([moved[0, 3:30], ripple(230.0)[0, 0, 3:30]]).corrcoef()[0, 1] > 0.9


def test_noise_is_added_at_the_stated_snr():
    mel, widths = MEL(SPEECH[0]).repeat(16, 1, 1), MEL.centres.diff(prepend=torch.zeros(1))
    noisy = Augmentation(noise=1.0).degrade(mel, torch.ones(16, 100).bool(), MEL)
    own, total = (((2 * x).exp() * widths).sum((1, 2)) for x in (mel, noisy))
    decibels = 10 / math.log(10) * (own / (total - own)).log()
    assert SNR[0] - 0.1 < decibels.min() < 15 < decibels.max() < SNR[1] + 0.1
