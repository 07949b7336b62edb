"""The scales of an int8 KV cache, from a made-up utterance.

They are fixed when the model is loaded, so a request is rounded alike in any batch.
"""

import torch
from torch import Tensor

from espnet_pgpt.ar.model import Condition, ParallelAR
from espnet_pgpt.ar.pointer import align
from espnet_pgpt.constants import PAUSE
from espnet_pgpt.layers.sequences import padded, sinusoids

SYMBOLS, SYMBOL_FRAMES, PROMPT_FRAMES = 24, 3, 24

HEADROOM = 2.0
"""A channel is clipped at so many times the most that the probe brought out in it."""


def random_inputs(model: ParallelAR) -> Tensor:
    """Return `(1, positions, width)`, with every kind of position that the transformer reads."""
    config, generator = model.config, torch.Generator().manual_seed(0)
    text = torch.randint(config.symbols, (SYMBOLS,), generator=generator)
    text[0] = text[-1] = PAUSE
    shape = PROMPT_FRAMES + SYMBOLS * SYMBOL_FRAMES, len(model.dropouts), config.rvq_layers
    tokens = torch.randint(config.codebook_size, shape, generator=generator)
    condition = Condition(*padded([text]), *padded([tokens[:PROMPT_FRAMES]]))
    frames = model.shift_right(tokens[None, PROMPT_FRAMES:])
    frames[:, 1::4] = 0  # as when the history is dropped
    if model.pointer is not None:
        alignment = align(torch.full((1, SYMBOLS), SYMBOL_FRAMES), frames.shape[1])
        frames += model.pointer(model.encode_text(condition), alignment)
    return torch.cat([model.embed_prefix(condition)[0], frames], dim=1)


class Probe:
    """Random symbols and tokens on their way through the transformer, a layer at a time."""

    @torch.no_grad()
    def __init__(self, model: ParallelAR) -> None:
        self.x = random_inputs(model)
        self.rotation = sinusoids(torch.arange(self.x.shape[1]), model.transformer.head_size)

    @torch.no_grad()
    def scales(self, layer: torch.nn.Module) -> list[Tensor]:
        """Pass the next layer. Return its keys' and values' scales, `(1, heads, 1, head size)`."""
        positions, head_size = self.rotation.shape
        kv_cache = self.x.new_zeros(2, 1, self.x.shape[2] // head_size, positions, head_size)
        self.x = layer(self.x, self.rotation, None, True, (kv_cache, torch.arange(positions)))
        keys, values = kv_cache
        # At some position, the rotation turns the whole of a pair of channels into either one.
        keys = torch.hypot(*keys.chunk(2, dim=-1)).tile(2)
        peaks = (x.abs().amax(-2, keepdim=True) for x in (keys, values))
        return [(HEADROOM * peak / 127).clamp(min=1e-12) for peak in peaks]
