"""What a device can compute in, and whether a GPU works."""

import torch

from espnet_pgpt.errors import InputError

DRIVERS = {"11": 450, "12": 525, "13": 580}
"""The oldest NVIDIA driver on Linux for each major release of CUDA."""


def has_bfloat16(device: torch.device) -> bool:
    """Tell whether the device has instructions for it. Without them it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def exercise(device: str) -> torch.Tensor:
    """Take a gradient through cuFFT, cuDNN and cuBLAS, each of which loads on its first use."""
    x = torch.rand(2, 8, 64, generator=torch.Generator().manual_seed(0)).to(device).requires_grad_()
    hidden = torch.conv1d(torch.fft.rfft(x).abs(), x[..., :3])
    return torch.autograd.grad((hidden @ hidden.mT).sum(), x)[0].cpu()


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


def check_gpus(count: int) -> None:
    """torch counts a GPU that its driver or its kernels cannot run."""
    if (found := torch.cuda.device_count()) < count:
        advice = "" if found else f" {requirements()}"
        raise InputError(
            f"--ngpu is {count}, and this machine has {found}. --ngpu 0 uses the CPU.{advice}"
        )
    expected = exercise("cpu")
    for index in range(count):
        try:
            error = (exercise(f"cuda:{index}") - expected).norm() / expected.norm()
        except RuntimeError as failure:
            cause = str(failure).strip().splitlines()[0]
            full = "out of memory" in cause
            advice = "Another program fills it." if full else requirements()
            raise InputError(f"GPU {index} cannot be used: {cause}\n{advice}") from failure
        if not error < 0.01:
            raise InputError(f"GPU {index} computes wrongly. Hide it by CUDA_VISIBLE_DEVICES.")
