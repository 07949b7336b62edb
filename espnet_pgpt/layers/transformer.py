"""The transformer of the AR and the NAR: GPT-2's layers, with rotary positions."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from espnet_pgpt.errors import InputError
from espnet_pgpt.layers.sequences import sinusoids

FIRST_CAPACITY = 1024


@dataclass
class Cache:
    """Keys and values of the positions read so far."""

    memory: Tensor  # (layers, 2, batch, heads, capacity, head size)
    padding: Tensor | None  # (batch,): how many of each row's first positions are not real
    length: int = 0

    def extend(self, positions: int) -> Tensor:
        """Return the memory up to so many new positions. It doubles when it is full."""
        used, self.length = self.length, self.length + positions
        if self.length > self.memory.shape[-2]:
            *outer, _, size = self.memory.shape
            grown = self.memory.new_empty((*outer, 2 * self.length, size))
            grown[..., :used, :] = self.memory[..., :used, :]
            self.memory = grown
        return self.memory[..., : self.length, :]

    def mask(self, queries: Tensor) -> Tensor | None:
        """Return which positions those at `queries` see, if padding makes it matter."""
        if self.padding is None:
            return None
        keys = torch.arange(self.length, device=queries.device)
        real = (keys >= self.padding[:, None, None, None]) | (keys == queries[:, None])
        return real & (keys <= queries[:, None])


def rotate(x: Tensor, rotation: Tensor) -> Tensor:
    """Turn pairs of channels of `(..., time, head size)` by their position's angles."""
    cos, sin = rotation.to(x.dtype).chunk(2, dim=-1)
    first, second = x.chunk(2, dim=-1)
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)


class Layer(nn.Module):
    def __init__(self, width: int, heads: int, expansion: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, expansion * width),
            nn.GELU(),
            nn.Linear(expansion * width, width),
        )
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, x: Tensor, rotation: Tensor, mask: Tensor | None, causal: bool, memory: Tensor | None
    ) -> Tensor:
        """`memory` is this layer's cache, cut so that it ends with room for `x`."""
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1))
        query, key, value = qkv.permute(2, 0, 3, 1, 4)  # each (batch, heads, time, head size)
        query, key = rotate(query, rotation), rotate(key, rotation)
        if memory is not None:
            memory[0, :, :, -x.shape[1] :] = key
            memory[1, :, :, -x.shape[1] :] = value
            key, value = memory
        attended = scaled_dot_product_attention(query, key, value, mask, is_causal=causal)
        x = x + self.dropout(self.output(attended.transpose(1, 2).flatten(2)))
        return x + self.dropout(self.mlp(x))


class Transformer(nn.Module):
    def __init__(
        self, width: int, layers: int, heads: int, expansion: int, dropout: float, causal: bool
    ) -> None:
        super().__init__()
        if width % (2 * heads):
            raise InputError(f"A width of {width} does not give {heads} heads an even size each.")
        self.heads, self.head_size, self.causal = heads, width // heads, causal
        self.layers = nn.ModuleList(Layer(width, heads, expansion, dropout) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def new_cache(self, padding: Tensor) -> Cache:
        """Return a cache for rows that will begin with so much `padding` each."""
        shape = (len(self.layers), 2, len(padding), self.heads, FIRST_CAPACITY, self.head_size)
        return Cache(self.norm.weight.new_empty(shape), padding if padding.any() else None)

    def forward(self, x: Tensor, mask: Tensor | None = None, cache: Cache | None = None) -> Tensor:
        """`(batch, time, width)` to the same.

        A causal transformer needs no `mask`, as padding comes last. With a `cache`, the
        first call may bring any number of positions, and each later one a single position.
        """
        start = cache.length if cache else 0
        positions = torch.arange(start, start + x.shape[1], device=x.device)
        rotation = sinusoids(positions, self.head_size)
        memory = cache.extend(x.shape[1]) if cache else [None] * len(self.layers)
        if cache:
            mask = cache.mask(positions)
        elif mask is not None:
            mask = mask[:, None, None, :]
        causal = self.causal and start == 0 and mask is None
        for layer, own in zip(self.layers, memory, strict=True):
            x = layer(x, rotation, mask, causal, own)
        return self.norm(x)
