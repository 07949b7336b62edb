"""The CPU stands in for each GPU."""

import pytest
import torch

from espnet_pgpt import InputError
from espnet_pgpt.utils import hardware


def too_old(_):
    raise RuntimeError("CUDA error: no kernel image is available\nSearch for it.")


@pytest.mark.parametrize(
    ("found", "second", "cause"),
    [
        (0, None, "this machine has 0.*driver 580"),
        (2, too_old, "(?s)GPU 1 cannot be used: CUDA error: no kernel.*CUDA 13.0.*driver 580"),
        (2, lambda right: right * torch.nan, "GPU 1 computes wrongly"),
    ],
)
def test_a_gpu_that_cannot_train_is_named(monkeypatch, found, second, cause):
    right = hardware.exercise("cpu")
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: found)
    monkeypatch.setattr(torch.cuda, "get_arch_list", list)
    monkeypatch.setattr(hardware, "exercise", lambda on: second(right) if on == "cuda:1" else right)
    hardware.check_gpus(found // 2)
    with pytest.raises(InputError, match=cause):
        hardware.check_gpus(2)
