import random

import checkpoints
import pytest
import safetensors.torch
import tiny
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from transformers import Wav2Vec2FeatureExtractor, Wav2Vec2Model

from espnet_pgpt import InputError
from espnet_pgpt.frontend.extractor import FeatureExtractor, build_frontend
from espnet_pgpt.frontend.mel import MelSpectrogram


def sound(samples, **options):
    return torch.from_numpy(tiny.sound(samples, **options))


@given(samples=st.integers(1, 12000))
@example(samples=320)
@example(samples=321)
@example(samples=2560)
@example(samples=2561)
def test_features_cover_the_audio(extractor, samples):
    found, frames = extractor(sound(samples)), -(-samples // 320)
    assert found["mel"].shape == (2 * frames, 16)
    assert found["semantic"].shape == (frames, 32)
    assert found["acoustic"].shape == (-(-frames // 8) * 8, 32)
    assert found["teacher"].shape == (1, 12)
    assert all(value.isfinite().all() for value in found.values())


@pytest.mark.parametrize(("fs", "hop"), [(16000, 160), (22050, 147), (24000, 240)])
def test_frames_last_20_ms_at_any_rate(fs, hop):
    mel = {"fs": fs, "hop_length": hop}
    found = FeatureExtractor(mel, acoustic={"type": "filterbank"})(sound(fs + 1, fs=fs))
    assert len(found["acoustic"]) == 51
    assert len(found["mel"]) * hop == 51 * fs // 50


def test_hop_must_divide_a_frame():
    with pytest.raises(InputError, match="must divide a 20 ms frame"):
        MelSpectrogram(22050, hop_length=256)


def test_gain_changes_no_feature(extractor):
    loud, quiet = extractor(sound(8000)), extractor(sound(8000) / 100)
    torch.testing.assert_close(loud, quiet, atol=0.01, rtol=0.01)


def test_griffin_lim_restores_the_mel():
    mel = MelSpectrogram(16000)
    target = mel(sound(16000))
    speech = mel.griffin_lim(target)
    assert len(speech) == 16000
    assert (mel(speech) - target).abs().mean() < 0.2
    assert len(mel.griffin_lim(target[:2])) == 320


@pytest.mark.parametrize("layer", [2, 3])
@pytest.mark.parametrize("large", [False, True])
def test_wav2vec2_gives_the_whole_models_layer(tmp_path, large, layer):
    kind = {"feat_extract_norm": "layer", "conv_bias": True} if large else {}
    weights = checkpoints.write_wav2vec2(tmp_path, do_stable_layer_norm=large, **kind)
    speech = sound(6400)
    inputs = Wav2Vec2FeatureExtractor()(speech, sampling_rate=16000, return_tensors="pt")
    whole = Wav2Vec2Model.from_pretrained(weights)(**inputs, output_hidden_states=True)
    if large:  # as older checkpoints come
        stored = safetensors.torch.load((tmp_path / "model.safetensors").read_bytes())
        (tmp_path / "model.safetensors").unlink()
        torch.save(checkpoints.with_old_names(stored), tmp_path / "pytorch_model.bin")
    cut = build_frontend("wav2vec2", weights=weights, layer=layer, subtract_mean=False)
    expected = [*whole.hidden_states[:3], whole.last_hidden_state][layer][0]
    torch.testing.assert_close(cut(speech)[:-1], expected)


@pytest.mark.parametrize("samples", [960, 6400, 7680])
def test_synthesis_reads_what_training_reads_through_s3prl(features, extractor, samples):
    direct = FeatureExtractor(**features, s3prl=False)
    torch.testing.assert_close(direct(sound(samples)), extractor(sound(samples)))


def test_beats_has_the_checkpoints_weights(features, extractor):
    stored = torch.load(features["acoustic"]["weights"])["model"]
    loaded = extractor.frontends["acoustic"].s3prl.upstream.upstream.frontend.model
    assert torch.equal(loaded.patch_embedding.weight, stored["patch_embedding.weight"])


def test_beats_layers_count_from_one(features, extractor):
    top, speech = extractor.frontends["acoustic"], sound(5120)
    first, second = (build_frontend(**features["acoustic"], layer=n) for n in (1, 2))
    torch.testing.assert_close(second(speech), top(speech))
    assert not torch.allclose(first(speech), top(speech))


@pytest.mark.parametrize("role", ["semantic", "acoustic"])
def test_building_leaves_the_random_generators_alone(features, role):
    before = torch.get_rng_state(), random.getstate()
    build_frontend(**features[role])
    assert torch.equal(torch.get_rng_state(), before[0])
    assert random.getstate() == before[1]


@pytest.mark.parametrize("role", ["semantic", "acoustic", "teacher"])
def test_missing_weights_are_an_error(features, role, tmp_path):
    with pytest.raises(InputError, match="absent"):
        build_frontend(**features[role] | {"weights": str(tmp_path / "absent")})


@pytest.mark.parametrize("role", ["acoustic", "teacher"])
@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_another_kind_of_file_is_an_error(features, role, content, tmp_path):
    (tmp_path / "junk").write_bytes(content)
    with pytest.raises(InputError, match="junk is not"):
        build_frontend(**features[role] | {"weights": str(tmp_path / "junk")})


def test_beats_with_other_names_is_an_error(features, tmp_path):
    stored = torch.load(features["acoustic"]["weights"])
    stored["model"] = {f"module.{name}": value for name, value in stored["model"].items()}
    torch.save(stored, tmp_path / "renamed.pt")
    with pytest.raises(InputError, match="not a whole BEATs checkpoint"):
        build_frontend("beats", weights=str(tmp_path / "renamed.pt"))


def test_beats_tokenizer_is_not_taken_for_beats(features, tmp_path):
    stored = torch.load(features["acoustic"]["weights"])
    stored["model"]["quantize.embedding.weight"] = torch.zeros(4, 4)
    torch.save(stored, tmp_path / "tokenizer.pt")
    with pytest.raises(InputError, match="is BEATs' tokenizer"):
        build_frontend("beats", weights=str(tmp_path / "tokenizer.pt"))


def test_wavlm_is_not_taken_for_wav2vec2(tmp_path):
    from transformers import WavLMConfig, WavLMModel

    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    WavLMModel(WavLMConfig(**sizes, conv_dim=[8] * 7)).save_pretrained(tmp_path)
    Wav2Vec2FeatureExtractor().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="its model_type is 'wavlm'"):
        build_frontend("wav2vec2", weights=str(tmp_path), layer=2)
    stored = build_frontend("wav2vec2", s3prl=False, weights=str(tmp_path), layer=2)  # a pack's
    assert stored(sound(6400)).shape == (20, 32)


@pytest.mark.parametrize(
    "change", [{"hidden_act": "relu"}, {"adapter_attn_dim": 4}, {"conv_stride": [5] + [1] * 6}]
)
def test_a_wav2vec2_that_would_be_run_wrongly_is_an_error(tmp_path, change):
    with pytest.raises(InputError, match="is not plain wav2vec"):
        build_frontend("wav2vec2", weights=checkpoints.write_wav2vec2(tmp_path, **change), layer=2)


def test_wav2vec2_ignores_other_weights_in_its_folder(tmp_path):
    conf = {"weights": checkpoints.write_wav2vec2(tmp_path), "layer": 2}
    expected = build_frontend("wav2vec2", **conf)(sound(6400))
    stored = safetensors.torch.load((tmp_path / "model.safetensors").read_bytes())
    for name in ("model-old", "model.fp16", "model_2"):
        doubled = {key: 2 * tensor for key, tensor in stored.items()}
        safetensors.torch.save_file(doubled, tmp_path / f"{name}.safetensors")
    torch.testing.assert_close(build_frontend("wav2vec2", **conf)(sound(6400)), expected)


def test_wav2vec2_with_a_weight_missing_is_an_error(tmp_path):
    weights, file = checkpoints.write_wav2vec2(tmp_path), tmp_path / "model.safetensors"
    stored = safetensors.torch.load(file.read_bytes())
    del stored["wav2vec2.encoder.layers.0.attention.k_proj.weight"]
    safetensors.torch.save_file(stored, file)
    with pytest.raises(InputError, match="k_proj"):
        build_frontend("wav2vec2", weights=weights, layer=2)


@pytest.mark.parametrize("role", ["semantic", "acoustic"])
def test_a_layer_that_is_not_there_is_an_error(features, role):
    with pytest.raises(InputError, match="no layer 9"):
        build_frontend(**features[role] | {"layer": 9})


def test_an_onnx_model_with_another_input_is_an_error(tmp_path):
    with pytest.raises(InputError, match="is not CAM"):
        build_frontend("campplus", weights=checkpoints.write_campplus(tmp_path / "m", bins=40))


@pytest.mark.parametrize(("bfloat16", "error"), [(False, 1e-4), (True, 0.05)])
def test_fast_kernels_change_only_the_networks_and_those_little(features, bfloat16, error):
    extractor = FeatureExtractor(**features | {"mel": {"fs": 24000, "hop_length": 240}})
    speech = sound(24000, fs=24000)
    exact, found = extractor(speech), extractor.quickly(speech, bfloat16)
    for name in ("mel", "teacher"):
        assert torch.equal(found[name], exact[name])
    for name in ("semantic", "acoustic"):
        assert (found[name] - exact[name]).norm() < error * exact[name].norm()
