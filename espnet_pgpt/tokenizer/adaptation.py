"""Adapting the decoder to one voice, by a few gradient steps on its reference.

What they change is kept at a low rank and apart from the model, which threads so still share.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from espnet_pgpt.tokenizer.convnext import Adapter
from espnet_pgpt.tokenizer.flow import Conditions, FlowMatching, frame_weights

VALUES = 300_000
"""The size of a stored adapter, from which its rank follows."""

RATE, BETAS, DROPOUT = 0.025, (0.8, 0.95), 0.4
"""Adam's rate is a share of each matrix's RMS. More is more like the voice, and rougher."""

CROP_FRAMES = 750


def unpack(flow: FlowMatching, stored: Tensor) -> Adapter:
    """Split `(layers, rank, inputs + outputs)` into each layer's two factors."""
    sizes = (layer.weight.shape[::-1] for layer in flow.regression.linears)
    pairs = (own.float().split(size, dim=1) for own, size in zip(stored, sizes, strict=True))
    return [(down, up.T) for down, up in pairs]


def pack(changes: Sequence[Tensor], generator: torch.Generator) -> Tensor:
    """Keep the strongest directions of each change, found by subspace iteration."""
    rank = max(1, min(VALUES // sum(sum(own.shape) for own in changes), *changes[0].shape))
    factors = []
    for change in changes:
        up = torch.randn(len(change), rank, generator=generator, device=change.device)
        for _ in range(3):
            up = torch.linalg.qr(change @ (change.T @ up)).Q
        factors.append(torch.cat([up.T @ change, up.T], dim=1))
    return torch.stack(factors).half()


@torch.inference_mode(False)
@torch.enable_grad()
def adapt(
    flow: FlowMatching, prompt: Conditions, mel: Tensor, steps: int, bfloat16: bool
) -> Tensor:
    """Fit the regression to the standardized `mel` of a `self_prompted` recording.

    A recording of several crops gets more than `steps`. The result is for `unpack`.
    """
    device, frames = mel.device, mel.shape[1]
    generator, weights = torch.Generator(device).manual_seed(0), frame_weights(mel)
    matrices = [layer.weight.detach() for layer in flow.regression.linears]
    trained = [matrix.to(torch.float32, copy=True).requires_grad_() for matrix in matrices]
    rates = [RATE * float(own.detach().norm()) / own.numel() ** 0.5 for own in trained]
    optimizer = torch.optim.Adam([{"params": own} for own in trained], betas=BETAS, fused=True)
    steps, slack = round(steps * max(1, frames / CROP_FRAMES) ** 0.75), max(0, frames - CROP_FRAMES)
    for step in range(steps):
        start = round(step * 0.618 % 1 * slack)  # the golden ratio spreads the crops evenly
        span = slice(start, start + CROP_FRAMES)
        given = prompt.crop(span)
        kept = torch.rand(given.streams.shape, generator=generator, device=device) > DROPOUT
        given = given._replace(
            streams=given.streams * kept / (1 - DROPOUT), adapter=[(own,) for own in trained]
        )
        with torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
            error = flow.regress(given)[0] - mel[:, span]
        (weights[:, span] * error.square()).mean().backward(inputs=trained)
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * min(1, 2 * (1 - step / steps))
        optimizer.step()
        optimizer.zero_grad()
    return pack([a.detach().sub_(b) for a, b in zip(trained, matrices, strict=True)], generator)
