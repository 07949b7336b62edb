"""A pack whose frontend is an S3PRL upstream, and whose vocoder is Vocos."""

import hashlib
import shutil
from pathlib import Path

import checkpoints
import numpy as np
import pytest
import stages
import tiny
import torch

from espnet_pgpt import ParallelGPT
from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.recipe.assemble import assemble

MEL = tiny.MEL | {"n_fft": 1024, "win_length": 1024, "scale": "htk"}


def assemble_from(exp, output, vocoder=None, **options):
    parts = {part: exp / part / "latest.pth" for part in ("tokenizer", "ar", "nar")}
    parts |= {"vocoder": vocoder} if vocoder else {}
    assemble(parts, exp / "aligned/aligner.npz", {}, output, **options)
    return output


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
    features = {"mel": MEL, "semantic": semantic, "acoustic": acoustic}
    stages.train_all(corpus, features, exp)
    config = tiny.write(exp / "vocos.yaml", {"type": "vocos", "weights": vocos})
    assemble_from(exp, exp / "with_vocos", vocoder_config=config)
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


def test_fine_tuning_keeps_vocos_and_starts_no_hifigan_from_it(trained, tmp_path):
    exp, _, vocos = trained
    stages.run("unpack", exp / "with_vocos", tmp_path / "base")
    assert not list(tmp_path.glob("base/vocoder.*"))
    tuned = assemble_from(exp, tmp_path / "tuned", tmp_path / "base/frozen_vocoder.pth")
    kept = ParallelGPT.from_pretrained(tuned, "cpu").synthesizer.vocoder
    torch.testing.assert_close(kept.state_dict(), vocos)
