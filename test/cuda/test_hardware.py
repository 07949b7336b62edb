import pytest
import torch

from espnet_pgpt import InputError
from espnet_pgpt.utils import hardware


@pytest.fixture
def too_old(simulated, monkeypatch):
    """As on a V100, memory can be had, and the first kernel raises."""

    def refuse():
        raise RuntimeError("CUDA error: no kernel image is available\nSearch for it.")

    monkeypatch.setattr(simulated, "caller", refuse)
    monkeypatch.setattr(torch.version, "cuda", "13.0")


def test_a_gpu_that_works_is_chosen_and_plans_no_attention(gpu):
    assert hardware.find_device().type == "cuda"
    assert not torch.backends.cuda.cudnn_sdp_enabled()


def test_a_gpu_that_is_too_old_gives_way_to_the_cpu_unless_it_was_named(too_old, caplog):
    assert torch.empty(1, device="cuda").is_cuda
    assert hardware.find_device().type == "cpu"
    assert "no kernel image" in caplog.text
    assert "with the CPU" in caplog.text
    for ask in (lambda: hardware.find_device("cuda"), lambda: hardware.check_gpus(1)):
        with pytest.raises(InputError, match=r"(?s)no kernel image.*CUDA 13.0.*driver 580"):
            ask()


def test_preflight_passes_gpus_that_work(gpu):
    hardware.check_gpus(count := torch.cuda.device_count())
    with pytest.raises(InputError, match=f"this machine has {count}"):
        hardware.check_gpus(count + 1)


def test_preflight_tries_bfloat16_where_training_would_use_it(simulated, monkeypatch):
    def attend(query, *_):
        return query * (torch.nan if query.dtype == torch.bfloat16 else 1)

    monkeypatch.setattr(hardware, "scaled_dot_product_attention", attend)
    with pytest.raises(InputError, match="GPU 0 computes wrongly"):
        hardware.check_gpus(1)
    simulated.capability = 7, 5
    hardware.check_gpus(1)


@pytest.mark.slow
def test_preflight_adds_up_between_processes(monkeypatch):
    hardware.check_links(2, "cpu")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "missing")
    with pytest.raises(InputError, match=r"(?s)cannot exchange gradients.*missing"):
        hardware.check_links(2, "cpu")
