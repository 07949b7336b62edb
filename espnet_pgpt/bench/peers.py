"""What synthesis is timed against, each with random weights and at its best on the device."""

from collections.abc import Mapping
from statistics import median
from typing import Any

import torch
from transformers import GPT2Config, GPT2LMHeadModel

from espnet_pgpt.bench.task import PROMPT_SECONDS, TEXT, seconds

DTYPES = (torch.float32, torch.bfloat16)
GPT_STEPS = 60
F5_STEPS, F5_GUIDANCE = 32, 2.0
"""The defaults of ESPnet's `F5TTSInference`."""


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def bandwidth(device: torch.device) -> float:
    """Return the gigabytes a second at which memory is read, from a sum larger than any cache."""
    values = torch.ones(2**28, device=device)
    return values.nbytes / median(seconds(values.sum, device) for _ in range(30)) / 1e9


def usable_dtypes(device: torch.device) -> list[torch.dtype]:
    """Return those worth a trial, the fastest at a large product first. Emulation takes minutes."""

    def product(dtype: torch.dtype) -> float:
        size = 512 if device.type == "cpu" else 4096
        x = torch.randn(size, size, dtype=dtype, device=device)
        return min(seconds(lambda: torch.nn.functional.linear(x, x), device) for _ in range(3))

    times = {dtype: product(dtype) for dtype in DTYPES}
    return sorted((d for d in DTYPES if times[d] < 4 * min(times.values())), key=times.__getitem__)


@torch.inference_mode()
def time_gpt(shape: Mapping[str, int], dtype: torch.dtype, device: torch.device) -> float:
    """Return the seconds of a step, halfway through the speech."""
    config = GPT2Config(
        vocab_size=shape["tokens"],
        n_positions=shape["prefix"] + shape["frames"] + GPT_STEPS,
        n_embd=shape["width"],
        n_layer=shape["layers"],
        n_head=shape["heads"],
        n_inner=shape["expansion"] * shape["width"],
        bos_token_id=0,
        eos_token_id=0,
    )
    model: Any = GPT2LMHeadModel(config)
    model = model.eval().to(device, dtype)
    ids = torch.zeros(1, shape["prefix"] + shape["frames"] // 2, dtype=torch.long, device=device)
    cache = model(ids, logits_to_keep=1).past_key_values
    steps = [
        seconds(lambda: model(ids[:, :1], past_key_values=cache), device) for _ in range(GPT_STEPS)
    ]
    return median(steps)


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
    """Return the peers' figures, and the ratios to them of what `ours.measure` gave."""
    device, shape = torch.device(ours["device"]), ours["ar_shape"]
    read, dtypes = bandwidth(device), usable_dtypes(device)
    gpt = {name_of(dtype): 1 / time_gpt(shape, dtype, device) for dtype in dtypes}
    f5 = time_f5(ours["speech_seconds"], dtypes[0], device)
    return {
        "bandwidth_gb_a_second": read,
        "transformers_frames_a_second": gpt,
        "f5_seconds": {name_of(dtypes[0]): f5},
        "ar_vs_transformers": ours["ar_frames_a_second"] / max(gpt.values()),
        "ar_vs_bandwidth_limit": ours["ar_frames_a_second"] * ours["ar_step_mb"] / (1000 * read),
        "total_vs_f5": f5 / ours["seconds"]["total"],
    }
