"""What a device can compute in, and whether a GPU works."""

import logging
import tempfile
from datetime import timedelta

import torch
from torch import distributed, multiprocessing
from torch.nn.functional import scaled_dot_product_attention

from espnet_pgpt.errors import InputError

DRIVERS = {"11": 450, "12": 525, "13": 580}
"""The oldest NVIDIA driver on Linux for each major release of CUDA."""

PATIENCE = timedelta(minutes=2)
"""GPUs that cannot reach each other do not fail: they wait."""


def has_bfloat16(device: torch.device) -> bool:
    """Tell whether the device has instructions for it. Without them it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def requirements() -> str:
    if not (cuda := torch.version.cuda):
        return f"torch {torch.__version__} is not built for CUDA."
    driver = DRIVERS.get(cuda.partition(".")[0])
    return (
        f"torch {torch.__version__} is built for CUDA {cuda}, and needs "
        + (f"NVIDIA's driver {driver} or later" if driver else "a driver for that")
        + (f" and one of {', '.join(kinds)}" if (kinds := torch.cuda.get_arch_list()) else "")
        + ". nvidia-smi shows what this machine has. Upgrade the driver, or install a build of "
        "torch and torchaudio for an older CUDA."
    )


def unusable(name: str, failure: Exception) -> InputError:
    cause = str(failure).strip().splitlines()[0]
    if "out of memory" in cause:
        cause += "\nAnother program fills it."
    elif name.startswith("cuda") and "ordinal" not in cause:
        cause += f"\n{requirements()}"
    return InputError(f"Cannot use the device {name!r}: {cause}")


def find_device(name: str | None = None) -> torch.device:
    """Return the named device, or else a GPU if there is one that works, ready for our models."""
    if not name and torch.cuda.is_available():
        try:
            return find_device("cuda")
        except InputError as error:
            logging.getLogger(__name__).warning("%s\nGoing on with the CPU.", error)
    try:
        device = torch.device(name or "cpu")
        torch.ones(1, device=device).sum().item()  # a GPU that is too old fails only at a kernel
    except (RuntimeError, AssertionError) as failure:
        raise unusable(str(name), failure) from failure
    if device.type == "cuda":
        # cuDNN's attention builds a plan for each new shape, and few of ours come twice.
        torch.backends.cuda.enable_cudnn_sdp(False)
    return device


def exercise(device: torch.device, bfloat16: bool) -> torch.Tensor:
    """Take a gradient through cuFFT, cuDNN, cuBLAS and attention, which load on their first use."""
    x = torch.rand(2, 8, 62, generator=torch.Generator().manual_seed(0)).to(device).requires_grad_()
    spectrum = torch.fft.rfft(x).abs() / 8
    with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
        hidden = torch.conv1d(spectrum, x[..., :1] / 8)[None]
        loss = (scaled_dot_product_attention(hidden, hidden, hidden) @ hidden.mT).sum()
    return torch.autograd.grad(loss, x)[0].cpu()


def add_up_ranks(rank: int, ranks: int, kind: str, meeting: str) -> None:
    if kind == "cuda":
        torch.cuda.set_device(rank)
    backend = distributed.get_default_backend_for_device(kind)
    distributed.init_process_group(backend, meeting, PATIENCE, ranks, rank)
    distributed.all_reduce(total := torch.ones(2**20, device=kind))
    if (total != ranks).any():
        raise RuntimeError("The sum is wrong.")
    distributed.destroy_process_group()


def check_links(ranks: int, kind: str = "cuda") -> None:
    """Add up a tensor between a process for each device, as DDP does with gradients."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            multiprocessing.spawn(add_up_ranks, (ranks, kind, f"file://{folder}/meeting"), ranks)
        except (
            multiprocessing.ProcessRaisedException,
            multiprocessing.ProcessExitedException,
        ) as failure:
            raise InputError(
                f"The {ranks} GPUs cannot exchange gradients: {str(failure).strip()}\n"
                "NCCL_DEBUG=INFO shows why. A container needs a larger /dev/shm, and some "
                "machines need NCCL_P2P_DISABLE=1."
            ) from failure


def check_gpus(count: int) -> None:
    """Try what training needs. torch counts a GPU that its driver or its kernels cannot run."""
    if (found := torch.cuda.device_count()) < count:
        advice = "" if found else f" {requirements()}"
        raise InputError(
            f"--ngpu is {count}, and this machine has {found}. --ngpu 0 uses the CPU.{advice}"
        )
    expected = exercise(torch.device("cpu"), bfloat16=False)
    for index in range(count):
        device = find_device(name := f"cuda:{index}")
        for bfloat16 in {False, has_bfloat16(device)}:
            try:
                error = (exercise(device, bfloat16) - expected).norm() / expected.norm()
            except RuntimeError as failure:
                raise unusable(name, failure) from failure
            if not error < (0.05 if bfloat16 else 0.01):
                raise InputError(f"GPU {index} computes wrongly. Hide it by CUDA_VISIBLE_DEVICES.")
    if count > 1:
        check_links(count)
