import pytest
import torch

from espnet_pgpt import InputError
from espnet_pgpt.utils import weights
from espnet_pgpt.utils.weights import Reader


def network():
    return torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.BatchNorm1d(3))


def attached(path, stored):
    torch.save({f"tts.{name}": tensor for name, tensor in stored.items()}, path)
    model, read = network(), Reader(path, "tts.", "the pack")
    read.attach(model)
    return model, read


@pytest.mark.parametrize("window", [0, weights.WINDOW_BYTES])
def test_weights_are_read_once_in_the_models_types_and_outlast_their_file(
    window, tmp_path, monkeypatch
):
    monkeypatch.setattr(weights, "WINDOW_BYTES", window)
    stored = network().state_dict() | {"0.weight": torch.randn(3, 4).half()}
    model, read = attached(path := tmp_path / "model.pth", stored)
    read(model[0])
    model[0].bias.data.zero_()
    read(model)
    path.write_bytes(bytes(path.stat().st_size))
    expected = stored | {"0.weight": stored["0.weight"].float(), "0.bias": torch.zeros(3)}
    torch.testing.assert_close(model.state_dict(), expected, atol=0, rtol=0)


def test_weights_that_do_not_fit_are_refused_before_any_is_read(tmp_path):
    with pytest.raises(InputError, match="The weights of the pack do not fit"):
        attached(tmp_path / "model.pth", network().state_dict() | {"0.bias": torch.zeros(5)})


def test_two_versions_of_a_file_are_never_mixed(tmp_path):
    model, read = attached(path := tmp_path / "model.pth", network().state_dict())
    read(model[0])
    attached(tmp_path / "new.pth", network().state_dict())
    (tmp_path / "new.pth").replace(path)
    with pytest.raises(InputError, match="the pack changed while it was loading"):
        read(model)
