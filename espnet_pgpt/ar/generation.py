"""Sampling from the Parallel AR, a frame at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.constants import SPACE

MAX_SYMBOL_FRAMES = 40
"""The pointer leaves a symbol after this many frames at the latest."""

MAX_MEAN_FRAMES = 15
"""The plain AR is cut off at this many frames a symbol, several times what speech takes."""


@dataclass(frozen=True)
class Generated:
    tokens: Tensor  # (frames, streams, layers)
    durations: list[int]  # frames of each symbol; without the pointer, of the whole text
    ended: bool  # False if the plain AR had to be cut off


def sample(logits: Tensor, top_k: Sequence[int], temperature: Sequence[float]) -> Tensor:
    """Draw `(streams, layers)` tokens, each stream by its own top-k and temperature."""
    drawn = []
    for stream, k, heat in zip(logits, top_k, temperature, strict=False):
        values, tokens = stream.float().topk(min(k, stream.shape[-1]))
        drawn.append(tokens.gather(-1, (values / heat).softmax(-1).multinomial(1))[:, 0])
    return torch.stack(drawn)


@torch.no_grad()
def generate(
    model: ParallelAR,
    text: Tensor,
    prompt: Tensor,
    top_k: Sequence[int],
    temperature: Sequence[float],
    stop_threshold: float = 0.5,
) -> Generated:
    """Speak `text` `(symbols,)` after `prompt` `(frames, streams, layers)`.

    A segment ends once the stop check has made it over with probability `stop_threshold`.
    At 0.5 that is its median length, which is steadier than a sampled one.
    """
    symbols = text.tolist()
    lengths = text.new_tensor([len(text)]), text.new_tensor([len(prompt)])
    prefix, _ = model.prefix(text[None], lengths[0], prompt[None], lengths[1])
    if model.pointer is None:
        limits = [MAX_MEAN_FRAMES * len(symbols)]
    else:
        limits = [0 if symbol == SPACE else MAX_SYMBOL_FRAMES for symbol in symbols]
        everywhere = torch.ones_like(text[None], dtype=torch.bool)
        context = model.pointer.read(model.text_embedding(text[None]), everywhere)
    cache = model.transformer.new_cache(1, prefix.shape[1] + sum(limits))
    model.transformer(prefix, cache=cache)

    previous = model.start[None, None]
    frames, durations = [], []
    for index, limit in enumerate(limits):
        elapsed, survival = 0, 1.0
        while elapsed < limit and 1 - survival < stop_threshold:
            if model.pointer is not None:
                place = text.new_tensor([[index]]), text.new_tensor([[elapsed]])
                previous = previous + model.pointer(context, *place)
            hidden = model.transformer(previous, cache=cache)[0, 0]
            frames.append(sample(model.heads(hidden), top_k, temperature))
            previous = model.embed(frames[-1])[None, None]
            survival *= float((-model.stop_check(hidden)).sigmoid())
            elapsed += 1
        durations.append(elapsed)
    ended = model.pointer is not None or 1 - survival >= stop_threshold
    return Generated(torch.stack(frames), durations, ended)
