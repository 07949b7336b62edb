"""A pack whose frontend is an S3PRL upstream, and whose vocoder is Vocos."""

import hashlib
import shutil
from pathlib import Path

import checkpoints
import layouts
import numpy as np
import pytest
import soundfile
import stages
import stubs
import tiny
import torch

import espnet_pgpt
from espnet_pgpt import ParallelGPT
from espnet_pgpt.cli.main import main
from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.recipe.assemble import assemble

PARTS = ["tokenizer", "ar", "nar"]
MEL = tiny.MEL | {"n_fft": 1024, "win_length": 1024, "scale": "htk"}


@pytest.fixture(scope="module")
def trained(corpus, tmp_path_factory):
    """The experiment's folder, the features that it learnt from, and its vocoder's weights."""
    exp = tmp_path_factory.mktemp("pretrained_parts")
    vocos = checkpoints.write_vocos(exp / "downloads/vocos", n_mels=16, sample_rate=16000)
    hubert = Path(checkpoints.write_s3prl(exp / "downloads/hubert.pt", "hubert"))
    semantic = {"type": "s3prl", "upstream": "hubert_local", "layer": 2}
    semantic |= {"weights": str(hubert.parent), "filename": hubert.name}
    semantic |= {"sha256": hashlib.sha256(hubert.read_bytes()).hexdigest()}
    acoustic = {"type": "s3prl", "upstream": "fbank", "layer": 0}
    features = {"mel": MEL, "semantic": semantic, "acoustic": acoustic, "f0": {"type": "swiftf0"}}
    stages.train_all(corpus, features, exp)
    config = tiny.write(exp / "vocos.yaml", {"type": "vocos", "weights": vocos})
    parts = {part: exp / part / "latest.pth" for part in PARTS}
    assemble(parts, exp / "aligned/aligner.npz", {}, exp / "with_vocos", vocoder_config=config)
    return exp, FeatureExtractor(**features), torch.load(f"{vocos}/pytorch_model.bin")


@pytest.fixture
def elsewhere(trained):
    """The pack, while the files that it was made from are gone."""
    exp = trained[0]
    shutil.move(exp / "downloads", exp / "gone")
    yield exp / "with_vocos"
    shutil.move(exp / "gone", exp / "downloads")


def test_it_holds_both_and_speaks_elsewhere(trained, elsewhere, reference, tmp_path):
    exp, extractor, vocos = trained
    stages.run("pack", elsewhere, tmp_path / "model.zip")
    for path in (str(exp), "/home/me"):
        assert path.encode() not in (tmp_path / "model.zip").read_bytes()
    model = ParallelGPT.from_pretrained(tmp_path / "model.zip", "cpu")
    speech = torch.from_numpy(tiny.sound(6400))
    torch.testing.assert_close(model.synthesizer.extractor(speech), extractor(speech))
    torch.testing.assert_close(model.synthesizer.vocoder.state_dict(), vocos)
    samples = model.say("Hi", reference).samples
    assert np.isfinite(samples).all()
    assert samples.std() > 0


def test_stock_text2speech_gives_the_same_audio(elsewhere, reference, monkeypatch):
    from espnet2.bin.tts_inference import Text2Speech

    espnet_pgpt.register()
    monkeypatch.chdir(elsewhere)
    found = Text2Speech("config.yaml", "model.pth")(
        "Hi", speech=soundfile.read(reference)[0], decode_conf={"seed": 3}
    )
    expected = ParallelGPT.from_pretrained(elsewhere, "cpu").say("Hi", reference, seed=3)
    assert np.array_equal(found["wav"], expected.samples)


def test_fine_tuning_keeps_vocos_unless_a_config_names_another(trained, elsewhere, tmp_path):
    folder = tmp_path / "recipe"
    main(["new-recipe", str(folder), "--model", str(elsewhere)])
    layouts.write_recordings(folder / "recordings")
    brief = {
        f"{part}_args": "--max_epoch 1 --num_iters_per_epoch 1 --num_workers 0" for part in PARTS
    }
    recipe = stubs.InProcess(
        folder, pretrained=elsewhere, inference_config="", stop_stage=11, **brief
    )

    def check_vocoder(expected):
        found = ParallelGPT.from_pretrained(recipe / "exp/model", "cpu").synthesizer.vocoder
        torch.testing.assert_close(found.state_dict(), expected)

    assert recipe.run() == PARTS
    check_vocoder(trained[2])
    assert not list(folder.glob("exp/pretrained/vocoder.*"))  # from which a HiFi-GAN would start

    config = tiny.write(folder / "vocos.yaml", {"type": "vocos", "weights": "other"})
    for _ in range(2):  # new weights under the same name count too
        checkpoints.write_vocos(folder / "other", n_mels=16, sample_rate=16000)
        assert recipe.run(vocoder_config=config) == []
        check_vocoder(torch.load(folder / "other/pytorch_model.bin"))
