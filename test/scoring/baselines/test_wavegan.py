import numpy as np
import pytest
import torch
import zoo

from espnet_pgpt import InputError
from espnet_pgpt.scoring.baselines.wavegan import take_hifigan

CHECKPOINT = "checkpoint-2500000steps.pkl"


@pytest.mark.parametrize("kind", ["hdf5", "npy"])
def test_the_mel_is_normalized_by_the_vocoders_own_statistics(tmp_path, kind):
    generator = zoo.write_hifigan(folder := tmp_path / "vocoder", format=kind)
    np.save(folder / "stats.npy", np.full((2, 80), 3.0))
    options, mel = {"vocoder_file": folder / CHECKPOINT, "seed": 1}, torch.randn(7, 80)
    normalized = (mel + 2) / 0.5 if kind == "hdf5" else (mel - 3) / 3
    torch.testing.assert_close(take_hifigan(options)(mel), generator.inference(normalized)[:, 0])
    assert options == {"seed": 1}


def test_missing_statistics_are_an_error(tmp_path):
    zoo.write_hifigan(folder := tmp_path / "vocoder", format="npy")
    with pytest.raises(InputError, match=r"stats\.npy: no such file"):
        take_hifigan({"vocoder_file": folder / CHECKPOINT})


def test_another_kind_of_vocoder_is_left_to_espnet(tmp_path):
    zoo.write_hifigan(folder := tmp_path / "vocoder", generator_type="MelGANGenerator")
    options = {"vocoder_file": folder / CHECKPOINT}
    assert (take_hifigan(options), options) == (None, {"vocoder_file": folder / CHECKPOINT})
