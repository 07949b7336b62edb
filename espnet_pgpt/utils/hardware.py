"""What a device can compute in."""

import torch


def has_bfloat16(device: torch.device) -> bool:
    """Tell whether the device has instructions for it. Without them it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
