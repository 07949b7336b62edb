import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import stages
import tiny
import torch

from espnet_pgpt import InputError, ParallelGPT
from espnet_pgpt.pack.archive import is_hub_name
from espnet_pgpt.pack.folder import read_folder, write_folder
from espnet_pgpt.recipe.assemble import assemble


@pytest.fixture
def copy(pack, tmp_path):
    return shutil.copytree(pack, tmp_path / "copy")


def test_a_zip_speaks_like_its_folder(model, pack, reference, tmp_path):
    stages.run("pack", pack, tmp_path / "model.zip")
    found = ParallelGPT.from_pretrained(tmp_path / "model.zip", "cpu").say("Hi", reference)
    assert np.array_equal(found.samples, model.say("Hi", reference).samples)
    (tmp_path / "cut.zip").write_bytes((tmp_path / "model.zip").read_bytes()[:5000])
    with pytest.raises(InputError, match=r"cut\.zip is not a whole zip"):
        ParallelGPT.from_pretrained(tmp_path / "cut.zip")


def test_a_pack_holds_no_path_and_no_training_part(pack, tmp_path_factory):
    config = (pack / "config.yaml").read_text()
    assert str(tmp_path_factory.getbasetemp()) not in config
    assert "campplus" not in config
    names = " ".join(torch.load(pack / "model.pth"))
    assert "vocoder.discriminator" not in names
    assert "speaker_losses" not in names


def test_a_missing_weight_is_an_error(copy):
    weights = torch.load(copy / "model.pth")
    del weights["tts.ar.start"]
    torch.save(weights, copy / "model.pth")
    with pytest.raises(InputError, match=r"ar\.start"):
        ParallelGPT.from_pretrained(copy)


def test_loading_runs_no_code(copy, tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save(Payload(), copy / "model.pth")
    with pytest.raises(InputError, match="more than weights"):
        ParallelGPT.from_pretrained(copy)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["config.yaml", "model.pth", "pgpt_files/aligner.npz"])
def test_a_zip_of_a_truncated_file_is_refused_by_its_own_name(copy, name, tmp_path):
    (copy / name).write_bytes((copy / name).read_bytes()[:200])
    with pytest.raises(InputError, match=r"broken\.zip"):
        ParallelGPT.from_pretrained(shutil.make_archive(tmp_path / "broken", "zip", copy))


def test_a_frozen_models_own_training_stays_out_of_a_pack(pack, tmp_path):
    conf, weights = read_folder(pack, pack)
    source = shutil.copytree(conf["features"]["semantic"]["weights"], tmp_path / "tuned")
    conf["features"]["semantic"]["weights"] = str(source)
    (source / "optimizer.pt").touch()
    config = (source / "config.json").read_text()
    (source / "config.json").write_text(config.replace("{", '{"_name_or_path": "/home/me",', 1))
    write_folder(tmp_path / "out", conf, weights)
    copied = tmp_path / "out/pgpt_files/semantic"
    assert not (copied / "optimizer.pt").exists()
    assert json.loads((copied / "config.json").read_text()) == json.loads(config)


def test_a_later_format_is_refused(copy):
    config = tiny.read(copy / "config.yaml")
    config["tts_conf"]["pgpt_format"] = 99
    tiny.write(copy / "config.yaml", config)
    with pytest.raises(InputError, match="format 99"):
        ParallelGPT.from_pretrained(copy)


def test_what_is_no_pack_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a Parallel GPT pack"):
        ParallelGPT.from_pretrained(tmp_path)
    with pytest.raises(InputError, match="no such folder"):
        ParallelGPT.from_pretrained(str(tmp_path / "typo"))


def test_a_mistyped_path_is_no_hub_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "exp").mkdir()
    assert is_hub_name("espnet/pgpt-1.0")
    assert not any(map(is_hub_name, ["exp/modle", "a/b.zip", "./a", "model", "a/b/c", Path("a/b")]))


def test_an_ar_trained_on_other_codebooks_is_refused(pack, tmp_path):
    tokenizer = shutil.copytree(pack.parent / "tokenizer", tmp_path / "tokenizer") / "latest.pth"
    weights = torch.load(tokenizer)
    weights["semantic_stream.projection.0.bias"] += 1
    torch.save(weights, tokenizer)
    with pytest.raises(InputError, match="tokens of another tokenizer"):
        checkpoints = {"tokenizer": tokenizer, "ar": pack.parent / "ar/latest.pth"}
        assemble(checkpoints, pack.parent / "aligned/aligner.npz", {}, tmp_path / "out")


def test_a_half_size_pack_with_a_built_in_voice(model, pack, reference, tmp_path):
    with pytest.raises(InputError, match="no built-in voice"):
        model.say("Hi")
    checkpoints = {part: pack.parent / part / "latest.pth" for part in ("tokenizer", "ar", "nar")}
    assemble(checkpoints, pack.parent / "aligned/aligner.npz", {}, tmp_path, reference, half=True)
    assert torch.load(tmp_path / "model.pth")["tts.ar.heads.f0.weight"].dtype == torch.float16
    loaded = ParallelGPT.from_pretrained(tmp_path, "cpu", "float32")
    built_in, heard = loaded.voice(None), loaded.voice(reference)
    assert all(torch.equal(value, heard.tensors[name]) for name, value in built_in.tensors.items())
    assert torch.allclose(built_in.speaker, model.voice(reference).speaker, atol=0.01)
    assert len(loaded.say("Hi").samples) > 0


def test_fine_tuning_starts_from_every_weight_of_the_pack(pack, corpus, tmp_path):
    stages.run("unpack", pack, tmp_path / "base")
    features = tiny.read(tmp_path / "base/features.yaml")
    tuned = stages.train_all(corpus, features, tmp_path, base=tmp_path / "base")
    before, after = (torch.load(folder / "model.pth") for folder in (pack, tuned))
    assert all(torch.equal(after[name], before[name]) for name in after if "_stream." in name)
    for name in (
        "tts.ar.start",
        "tts.nar.blocks.0.prompt_mark",
        "tts.tokenizer.flow.field_output.weight",
    ):
        assert 0 < (after[name] - before[name]).norm() < 0.2 * before[name].norm()
