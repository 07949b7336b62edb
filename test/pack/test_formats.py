"""What earlier releases stored must open whole.

format1.zip holds a tiny pack, its three experiments, its token dump, and what release 0.1.0
made of them. format2.zip holds a tiny pack of the starter's design with random weights, and what
release 0.3.0 made of it. format3.zip is the same for release 0.5.0 and the design of its large
recipes, with a HiFi-GAN, and format4.zip to format7.zip for 0.6.0 to 0.9.0, with no vocoder.
Never write one anew: a later format gets a zip of its own.
"""

import argparse
import zipfile
from pathlib import Path

import kaldiio
import numpy as np
import pytest
import tiny
import torch

from espnet_pgpt import ParallelGPT
from espnet_pgpt.data.tokens import token_shape
from espnet_pgpt.synthesis.speaking import generate_top, plan
from espnet_pgpt.tasks.ar import ARTask
from espnet_pgpt.tasks.nar import NARTask
from espnet_pgpt.tasks.tokenizer import TokenizerTask


@pytest.fixture
def expected(tmp_path, monkeypatch):
    with zipfile.ZipFile(Path(__file__).with_name("format1.zip")) as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    return dict(np.load("expected.npz"))


@torch.no_grad()
def test_a_pack_hears_and_says_what_it_did(expected):
    model = ParallelGPT.from_pretrained("pack", "cpu", "float32")
    parts, voice = model.synthesizer, model.voice(None)
    decoding = parts.settings(top_k=(1, 1), stop_threshold=0.9)
    top = generate_top(parts, plan(model.read("Hi there"), voice, 0), decoding)[0].tokens
    tokens = parts.complete(top, voice, decoding)
    np.testing.assert_array_equal(tokens, expected["said"])
    mel = parts.tokenizer.decode(parts.conditions(tokens, voice, None), steps=2, temperature=0)
    np.testing.assert_allclose(mel, expected["mel"], atol=1e-3)
    heard = parts.listen(torch.from_numpy(tiny.sound(16000)))
    np.testing.assert_allclose(heard.speaker, expected["speaker"], atol=1e-3)
    assert model.say("Hi").seconds > 0


@torch.no_grad()
def test_a_pack_with_a_postnet_says_what_it_did(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format2.zip")) as archive:
        archive.extractall(tmp_path)
    expected = np.load(tmp_path / "expected.npz")
    model = ParallelGPT.from_pretrained(tmp_path / "pack", "cpu", "float32")
    parts, voice = model.synthesizer, model.voice(None)
    decoding = parts.settings(top_k=(1, 1), stop_threshold=0.9)
    top = generate_top(parts, plan(model.read("Hi there"), voice, 0), decoding)[0].tokens
    tokens = parts.complete(top, voice, decoding)
    np.testing.assert_array_equal(tokens, expected["said"])
    given = parts.conditions(tokens, voice, parts.remember(voice))
    silence = torch.zeros(1, len(tokens), 2 * voice.mel.shape[1])
    mel = parts.tokenizer.decode(given, 2, 0, voice.calibration, silence)
    np.testing.assert_allclose(mel, expected["mel"], atol=1e-3)


@pytest.mark.parametrize("name", [f"format{number}.zip" for number in range(3, 8)])
@torch.no_grad()
def test_a_pack_that_samples_its_durations_or_history_says_what_it_did(tmp_path, name):
    with zipfile.ZipFile(Path(__file__).with_name(name)) as archive:
        archive.extractall(tmp_path)
    expected = np.load(tmp_path / "expected.npz")
    model = ParallelGPT.from_pretrained(tmp_path / "pack", "cpu", "float32")
    parts, voice = model.synthesizer, model.voice(None)
    top = generate_top(parts, plan(model.read("Hi there"), voice, 0), parts.decoding)[0].tokens
    np.testing.assert_array_equal(parts.complete(top, voice, parts.decoding), expected["said"])
    said = model.say("Hi there", calibration=1.0).samples
    np.testing.assert_allclose(said, expected["samples"], atol=1e-3)


@pytest.mark.parametrize(
    ("task", "name"), [(TokenizerTask, "tokenizer"), (ARTask, "ar"), (NARTask, "nar")]
)
def test_a_checkpoint_resumes_with_each_moment_at_its_own_weight(expected, task, name):
    model, args = task.load(Path(f"exp/{name}/latest.pth")), tiny.read(f"exp/{name}/config.yaml")
    stored = torch.load(f"exp/{name}/checkpoint.pth", weights_only=True)
    task.get_parser()  # registers our optimizer
    optimizer = task.build_optimizers(argparse.Namespace(**args), model)[0]
    optimizer.load_state_dict(stored["optimizers"][0])
    # An optimizer's state goes by the order of the parameters.
    assert list(model.state_dict()) == list(stored["model"])
    assert optimizer.state
    for weight, state in optimizer.state.items():
        assert state.get("exp_avg", state.get("value_first")).shape == weight.shape


def test_a_token_dump_reads_back(expected):
    assert token_shape(tiny.read("exp/tokens/tokens.yaml")) == tiny.SHAPE
    first = next(iter(kaldiio.load_scp("exp/tokens/train/tokens.scp").values()))
    np.testing.assert_array_equal(first, expected["dumped"], strict=True)
