import copy
import sys
from pathlib import Path

import checkpoints
import hub
import pytest
import tiny
import torch
import vocos
import yaml
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt import InputError
from espnet_pgpt.frontend.extractor import normalize_level
from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.recipe.assemble import pretrained_vocoder
from espnet_pgpt.vocoder.vocos import Vocos, interpolate

MEL = tiny.read(tiny.TEMPLATE / "conf/features.yaml")["mel"]
DECIBELS = 8.686  # to a unit of the natural logarithm


@pytest.fixture(scope="module", params=["center", "same"])
def models(request, tmp_path_factory):
    """Our mel, our Vocos, and the same one as its own package loads it."""
    folder, mel = tmp_path_factory.mktemp("vocos"), MelSpectrogram(**MEL)
    ours = Vocos.pretrained(mel, checkpoints.write_vocos(folder, padding=request.param))[1]
    theirs = vocos.Vocos.from_hparams(folder / "config.yaml").eval()
    theirs.load_state_dict(torch.load(folder / "pytorch_model.bin"))
    return mel, ours.requires_grad_(False), theirs


def test_the_adapter_gives_vocos_its_own_features(models):
    mel, ours, theirs = models
    speech = normalize_level(torch.from_numpy(tiny.sound(48000, fs=24000)))
    found, expected = ours.adapt(mel(speech)), theirs.feature_extractor(speech[None])[0].T
    errors = DECIBELS * (found[: len(expected)] - expected)[2:-2]  # it reflects the ends
    assert errors.abs().mean() < 0.5
    assert errors.mean(0).abs().max() < 0.5  # no band has a wrong gain


def test_the_network_is_the_packages(models):
    mel, ours, theirs = models
    given = mel(torch.from_numpy(tiny.sound(4800, fs=24000)))
    expected = theirs.decode(ours.adapt(given).T[None])[0, :4800]
    torch.testing.assert_close(ours.vocode(given), expected)
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(ours.vocode(given), expected)


@given(steps=st.integers(1, 100))
def test_every_step_gives_its_samples(models, steps):
    mel, ours, _ = models
    assert ours.vocode(torch.randn(steps, mel.n_mels)).shape == (steps * mel.hop_length,)


class Loudness(torch.nn.Module):
    """Stands for a trained backbone and `head.out`: a 3 kHz tone, as strong as each step is."""

    def forward(self, mel):
        out = torch.zeros(1, mel.shape[-1], 1026)
        out[..., :513], out[..., 128] = -30, mel.logsumexp(1) - 5
        return out


@pytest.mark.parametrize("place", [2400, 12345, 236001])
def test_a_sound_comes_out_where_it_went_in(models, place):
    mel, ours = copy.deepcopy(models[:2])
    ours.backbone, ours.head.out = Loudness(), torch.nn.Identity()
    time = torch.arange(240000, dtype=torch.float64)
    burst = 0.1 * (-(((time - place) / 600) ** 2)).exp() * (torch.pi * time / 4).sin()
    power = ours.vocode(mel(burst)).double().square() * ((time - place).abs() < 2400)
    assert power @ time / power.sum() == pytest.approx(place, abs=1)


def test_interpolation_is_exact_for_a_cubic():
    def cubic(x):
        return (0.02 * x**3 - 0.3 * x**2 + x)[:, None]

    places = torch.linspace(1, 8, 30)
    torch.testing.assert_close(interpolate(cubic(torch.arange(10.0)), places), cubic(places))


@pytest.mark.parametrize(
    "change",
    [
        {"scale": "slaney"},
        {"win_length": 960},
        {"n_fft": 2048},
        {"n_mels": 80},
        {"fmin": 20.0},
        {"fmax": 11900.0},
        {"hop_length": 480},
        {"fs": 16000, "hop_length": 160},
    ],
)
def test_another_mel_is_refused_with_the_settings_to_use(tmp_path, change):
    with pytest.raises(InputError, match="cannot read the model's mel") as refusal:
        Vocos.pretrained(MelSpectrogram(**MEL | change), checkpoints.write_vocos(tmp_path))
    assert yaml.safe_load(str(refusal.value).splitlines()[-1]) == {"mel": MEL}


@pytest.mark.parametrize("recipe", ["libritts", "emilia"])
def test_a_large_recipes_vocoder_comes_from_the_hub_and_fits_its_mel(tmp_path, recipe):
    folder, conf = (
        Path(checkpoints.write_vocos(tmp_path)),
        tiny.ROOT / "egs2" / recipe / "pgpt1/conf",
    )
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    with hub.holding(files, tmp_path / "cache"):
        mel, named = tiny.read(conf / "features.yaml")["mel"], tiny.read(conf / "vocos.yaml")
        with pytest.raises(InputError, match="has the SHA-256"):  # as ours is random
            pretrained_vocoder(conf / "vocos.yaml", mel)
        unchecked = tiny.write(tmp_path / "unchecked.yaml", named | {"sha256": None})
        _, model = pretrained_vocoder(unchecked, mel)
    torch.testing.assert_close(model.state_dict(), torch.load(folder / "pytorch_model.bin"))


def test_no_class_of_its_config_is_imported(tmp_path, monkeypatch):
    weights = checkpoints.write_vocos(tmp_path)
    (tmp_path / "planted.py").write_text("class Head: pass")
    monkeypatch.syspath_prepend(tmp_path)
    config = tiny.read(tmp_path / "config.yaml")
    config["head"]["class_path"] = "planted.Head"
    tiny.write(tmp_path / "config.yaml", config)
    with pytest.raises(InputError, match=r"the head in its config\.yaml must be vocos\.heads"):
        Vocos.pretrained(MelSpectrogram(**MEL), weights)
    assert "planted" not in sys.modules


@pytest.mark.parametrize(
    ("section", "change", "cause"),
    [
        ("feature_extractor", {"mel_scale": "slaney"}, "Unknown setting `mel_scale`"),
        ("head", {"padding": "same"}, "differ in hop_length or padding"),
        ("head", {"dim": 8}, "cannot be multiplied"),
        ("backbone", {"num_layers": 3}, "Missing key"),
        ("backbone", {"num_layers": 1}, "Unexpected key"),
    ],
)
def test_a_config_that_would_run_wrongly_is_an_error(tmp_path, section, change, cause):
    weights = checkpoints.write_vocos(tmp_path)
    config = tiny.read(tmp_path / "config.yaml")
    config[section]["init_args"] |= change
    tiny.write(tmp_path / "config.yaml", config)
    with pytest.raises(InputError, match=cause):
        Vocos.pretrained(MelSpectrogram(**MEL), weights)


def test_weights_for_other_mel_filters_are_an_error(tmp_path):
    weights, mel = checkpoints.write_vocos(tmp_path), MelSpectrogram(**MEL)
    stored = torch.load(tmp_path / "pytorch_model.bin")
    stored["feature_extractor.mel_spec.mel_scale.fb"] = mel.bank
    torch.save(stored, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="other mel filters"):
        Vocos.pretrained(mel, weights)
