import numpy as np
import pytest
import soundfile
from zoo import XVECTOR

from espnet_pgpt import InputError
from espnet_pgpt.scoring.baselines.speaker_vectors import load_extractor


@pytest.mark.parametrize(("name", "length"), [("long", None), ("short", 3200)])
def test_an_x_vector_is_the_one_that_kaldis_programs_give(tmp_path, name, length):
    samples, fs = soundfile.read(XVECTOR / "prompt.flac", dtype="int16")
    soundfile.write(tmp_path / "a.wav", samples[:length], fs)
    ours, kaldis = (
        load_extractor(f"kaldi:{XVECTOR}")(tmp_path / "a.wav"),
        np.load(XVECTOR / f"{name}.npy"),
    )
    assert np.linalg.norm(ours - kaldis) < 0.01 * np.linalg.norm(kaldis)  # the dither differs


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data[:20000],
        lambda data: data.replace(b"Offset(tdnn2.batchnorm, 3)", b"Offset(tdnn2.batchnorm, 4)"),
        lambda _: b"<html>Not found</html>",
    ],
)
def test_another_network_is_refused(tmp_path, change):
    (tmp_path / "final.raw").write_bytes(change((XVECTOR / "final.raw").read_bytes()))
    with pytest.raises(InputError, match="damaged, or not Kaldi's x-vector network"):
        load_extractor(f"kaldi:{tmp_path}")


def test_a_silent_prompt_is_named(tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(8000), 16000)
    with pytest.raises(InputError, match=r"silent\.wav has no frame loud enough"):
        load_extractor(f"kaldi:{XVECTOR}")(tmp_path / "silent.wav")
