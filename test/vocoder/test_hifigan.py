import copy

import pytest
import tiny
import torch

from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.vocoder import hifigan
from espnet_pgpt.vocoder.hifigan import HiFiGAN


def test_vocoder_overfits_one_batch_and_each_turn_trains_its_side():
    model = HiFiGAN(MelSpectrogram(**tiny.MEL), **copy.deepcopy(tiny.MODELS["vocoder"]))
    speech, mel_losses = torch.from_numpy(tiny.sound(7600, seed=7600))[None, :1600], []
    optimizers = [
        torch.optim.Adam(m.parameters(), 0.003) for m in (model.generator, model.discriminator)
    ]
    for _ in range(60):
        for generator_turn in (False, True):
            output = model(speech, model.mel(speech), forward_generator=generator_turn)
            model.zero_grad()
            output["loss"].backward()
            assert generator_turn == (model.generator.input_conv.bias.grad is not None)
            optimizers[output["optim_idx"]].step()
        mel_losses.append(output["stats"]["mel_loss"])
    assert mel_losses[-1] < 0.25 * mel_losses[0]


def test_the_mel_loss_is_hifigans_own_and_compares_with_the_true_speech():
    model = HiFiGAN(MelSpectrogram(**tiny.MEL), **copy.deepcopy(tiny.MODELS["vocoder"]))
    speech, predicted = torch.from_numpy(tiny.sound(1600))[None], torch.randn(1, 10, 16)
    error = model.mel(model.generator(predicted.mT)[:, 0]) - model.mel(speech)
    model.adversarial = False
    torch.testing.assert_close(model(speech, predicted, True)["loss"][0], 45 * error.abs().mean())
    assert model(speech, predicted, False)["loss"] == 0


def test_a_frozen_vocoder_run_in_pieces_gives_the_whole_waveform(monkeypatch):
    monkeypatch.setattr(hifigan, "PIECE_STEPS", 16)
    generator = hifigan.Generator(MelSpectrogram(**tiny.MEL), channels=32).double()
    for weight in generator.parameters():
        weight.data.normal_(std=0.5)  # so that the farthest step that can matter does
    mel = torch.randn(70, 16).double()
    generator.output_conv = torch.nn.Sequential(*generator.output_conv[:2])
    whole = generator(mel.T[None])[0, 0]
    generator.freeze()
    torch.testing.assert_close(generator.vocode(mel), whole, rtol=0, atol=1e-11)


@pytest.mark.parametrize(
    ("section", "conf", "message"),
    [
        ("generator", {"upsample_scale": [160]}, "in `generator`. Did you mean `upsample_scales`"),
        ("generator", {"channels": "many"}, "`channels` in `generator` should be a valid integer"),
        ("discriminator", {"period": [2]}, "in `discriminator`. Did you mean `periods`"),
        (
            "discriminator",
            {"scale_discriminator_params": {"bias": False, "chanels": 4}},
            "in `scale_discriminator_params`. Did you mean `channels`",
        ),
    ],
)
def test_a_wrong_setting_is_named_at_any_depth(section, conf, message):
    with pytest.raises(InputError, match=message):
        HiFiGAN(MelSpectrogram(**tiny.MEL), **tiny.MODELS["vocoder"] | {section: conf})
