import numpy as np
import pytest
import stages
import tiny
import torch
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.frontend.extractor import normalize_level
from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.tasks.vocoder import Segments, VocoderTask

MEL = MelSpectrogram(**tiny.MEL)


@given(samples=st.integers(100, 9000), seed=st.integers(0, 99))
def test_a_predicted_mel_is_cut_where_the_speech_is(samples, seed):
    speech = tiny.sound(samples)
    whole = MEL(normalize_level(torch.from_numpy(speech))).numpy()
    cuts = []
    for share in (0.0, 1.0):
        torch.manual_seed(seed)
        cuts.append(Segments(MEL, 6, share, train=True)("", {"speech": speech, "mel": whole + 1}))
    true, predicted = cuts
    assert (true["speech"].shape, true["mel"].shape) == ((1920,), (12, 16))
    np.testing.assert_array_equal(true["speech"], predicted["speech"])
    np.testing.assert_allclose(predicted["mel"], true["mel"] + (samples >= 1920), atol=1e-3)
    inner = MEL(torch.from_numpy(true["speech"]))[2:-2]
    np.testing.assert_allclose(true["mel"][2:-2], inner, atol=1e-3)


def test_cudnn_may_choose_its_fastest_kernels():
    args = VocoderTask.get_parser().parse_args(
        ["--config", str(tiny.TEMPLATE / "conf/train_vocoder.yaml")]
    )
    assert (args.cudnn_deterministic, args.cudnn_benchmark) == (False, True)


@pytest.mark.slow
def test_the_discriminators_join_after_the_mel_epochs(corpus, tmp_path):
    raw, features = corpus / "raw/train", tiny.write(tmp_path / "f.yaml", {"mel": tiny.MEL})
    data = raw / "utt2num_frames", [f"{raw}/wav.scp,speech,audio_16000"]
    options = "--features", features, "--max_epoch", 2
    stages.train("vocoder", "train_vocoder.yaml", tmp_path, *data, *options)
    stats = torch.load(tmp_path / "checkpoint.pth", weights_only=True)["reporter"]["stats"]
    assert ["adversarial_loss" in stats[epoch]["train"] for epoch in (1, 2)] == [False, True]
