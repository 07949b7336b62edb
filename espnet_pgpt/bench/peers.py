"""F5-TTS, with random weights and at its best on the device."""

from collections.abc import Mapping
from typing import Any

import torch

from espnet_pgpt.bench.task import PROMPT_SECONDS, TEXT, seconds

DTYPES = (torch.float32, torch.bfloat16)
F5_STEPS, F5_GUIDANCE = 32, 2.0
"""The defaults of ESPnet's `F5TTSInference`."""


def fastest_dtype(device: torch.device) -> torch.dtype:
    """By a large product. F5-TTS in an emulated type would take minutes."""

    def product(dtype: torch.dtype) -> float:
        size = 512 if device.type == "cpu" else 4096
        x = torch.randn(size, size, dtype=dtype, device=device)
        return min(seconds(lambda: torch.nn.functional.linear(x, x), device) for _ in range(3))

    return min(DTYPES, key=product)


@torch.inference_mode()
def time_f5(speech: float, dtype: torch.dtype, device: torch.device, **size: int) -> float:
    """Return the seconds for `F5_STEPS`, from one or a few of them. Its vocoder is not counted."""
    from espnet3.systems.f5tts.src.f5tts import F5TTS

    model: Any = F5TTS(list(map(chr, range(256))), **size)
    rate = model.feats_extract.fs / model.feats_extract.hop_length
    cfm = model.cfm.eval().to(device, dtype)
    prompt = torch.randn(1, round(PROMPT_SECONDS * rate), model.mel_dim, device=device)
    text = torch.tensor([list(TEXT.encode())], device=device)

    def sample(steps: int, length: float) -> float:
        frames = round((PROMPT_SECONDS + length) * rate)
        options = {"steps": steps, "cfg_strength": F5_GUIDANCE, "sway_sampling_coef": -1.0}
        return seconds(lambda: cfm.sample(prompt, text, frames, **options), device)

    sample(1, 0.1)
    steps = 2 if device.type == "cpu" else F5_STEPS
    return sample(steps, speech) * F5_STEPS / steps


def measure(ours: Mapping[str, Any]) -> dict[str, Any]:
    """Return its time, and the ratios to that of what `ours.measure` gave."""
    device = torch.device(ours["device"])
    f5 = time_f5(ours["speech_seconds"], fastest_dtype(device), device)
    return {
        "f5_seconds": f5,
        "total_vs_f5": f5 / ours["seconds"]["total"],
        "sampled_vs_f5": f5 / ours["sampled_seconds"],
    }
