import numpy as np
import pytest
import safetensors.torch
import torch

from espnet_pgpt import InputError
from espnet_pgpt.synthesis.voice import Voice


def save_as_format_1(voice, path, space):
    tensors = {
        name: getattr(voice, name) for name in ("tokens", "loudness", "speaker", "calibration")
    }
    tensors = {name: tensor.contiguous() for name, tensor in tensors.items()}
    safetensors.torch.save_file(tensors, path, {"pgpt_format": "1", "space": space})
    return path


def test_a_saved_voice_speaks_like_its_recording(model, reference, tmp_path):
    model.voice(reference).save(tmp_path / "me.voice")
    expected = model.say("Hi", reference, calibration=1.0).samples
    assert np.array_equal(model.say("Hi", tmp_path / "me.voice", calibration=1.0).samples, expected)


def test_a_voice_outlives_its_model(model, starter, reference, tmp_path):
    model.voice(reference).save(tmp_path / "me.voice")
    found, expected = starter.voice(tmp_path / "me.voice"), starter.voice(reference)
    assert found.space == expected.space
    assert torch.cosine_similarity(found.speaker, expected.speaker, 0) > 0.99


def test_a_format_1_voice_serves_its_own_model_and_tells_others_what_to_do(
    model, reference, tmp_path
):
    voice = model.voice(reference)
    own = model.voice(save_as_format_1(voice, tmp_path / "own.voice", voice.space))
    assert torch.equal(own.speaker, voice.speaker)
    with pytest.raises(InputError, match="save it again from its recording"):
        model.voice(save_as_format_1(voice, tmp_path / "other.voice", "other"))


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("damage", ["cut", "second half zeroed", "middle zeroed"])
def test_a_damaged_voice_is_refused(model, reference, tmp_path, version, damage):
    voice, path = model.voice(reference), tmp_path / "me.voice"
    voice.save(path) if version == 2 else save_as_format_1(voice, path, voice.space)
    Voice.read(path)
    content, half = bytearray(path.read_bytes()), path.stat().st_size // 2
    start = half if damage == "second half zeroed" else half // 2
    content[start : start + half] = b"" if damage == "cut" else bytes(half)
    path.write_bytes(content)
    with pytest.raises(InputError, match="is damaged"):
        model.voice(path)


TIME = np.arange(5 * 16000) / 16000


def chord(root):
    partials = [(root * 2 ** (step / 12) * k, k) for step in (0, 4, 7) for k in range(1, 6)]
    return sum(np.sin(2 * np.pi * f * TIME[:6000]) / k for f, k in partials) * np.exp(
        -4 * TIME[:6000]
    )


@pytest.mark.parametrize(
    "samples",
    [
        np.sin(2 * np.pi * 220 * TIME),
        np.pad(np.sin(2 * np.pi * 150 * TIME), 8000),
        np.random.default_rng(0).standard_normal(len(TIME)),
        np.concatenate([chord(root) for root in (220, 294, 330, 247) * 3]),
    ],
    ids=["tone", "tone in silence", "hiss", "music"],
)
def test_a_reference_with_no_speech_is_refused(model, samples):
    with pytest.raises(InputError, match="The reference holds no speech"):
        model.voice((0.1 * samples, 16000))
