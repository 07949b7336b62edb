"""The transformer of the AR and the NAR: GPT-2's layers, with rotary positions."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from espnet_pgpt.errors import InputError
from espnet_pgpt.layers.sequences import sinusoids


def rotate(x: Tensor, rotation: Tensor) -> Tensor:
    """Turn pairs of channels of `(..., time, head size)` by their position's angles."""
    cos, sin = rotation.to(x.dtype).chunk(2, dim=-1)
    first, second = x.chunk(2, dim=-1)
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, causal: bool) -> Tensor:
    """Use torch's fused kernel, except for sequences in bfloat16 on a CPU, where it is slow."""
    if not (query.is_cpu and query.dtype == torch.bfloat16 and query.shape[-2] > 1):
        return scaled_dot_product_attention(query, key, value, mask, is_causal=causal)
    scores = (query * query.shape[-1] ** -0.5) @ key.mT
    if causal:
        scores = scores + scores.new_full(scores.shape[-2:], -torch.inf).triu(1)
    elif mask is not None:
        scores = scores + scores.new_zeros(mask.shape).masked_fill(~mask, -torch.inf)
    return scores.softmax(-1) @ value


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
        self,
        x: Tensor,
        rotation: Tensor,
        mask: Tensor | None,
        causal: bool,
        cache: tuple[Tensor, Tensor] | None,
    ) -> Tensor:
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1))
        qkv = qkv.permute(2, 0, 3, 1, 4)  # three of (batch, heads, time, head size)
        (query, key), value = rotate(qkv[:2], rotation), qkv[2]
        if cache is not None:
            kv_cache, positions = cache
            key, value = kv_cache.index_copy_(-2, positions, torch.stack([key, value]))
        attended = attend(query, key, value, mask, causal)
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

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        """`(batch, time, width)` to the same. A causal one needs no `mask`: padding comes last."""
        positions = torch.arange(x.shape[1], device=x.device)
        return self.run(x, positions, None if mask is None else mask[:, None, None, :])

    def new_kv_cache(self, batch: int, positions: int) -> Tensor:
        """Return zeros `(layers, 2, batch, heads, positions, head size)`: keys, then values."""
        shape = len(self.layers), 2, batch, self.heads, positions, self.head_size
        return self.norm.weight.new_zeros(shape)

    def run(
        self, x: Tensor, positions: Tensor, mask: Tensor | None, kv_cache: Tensor | None = None
    ) -> Tensor:
        """Attend as `mask` says, or else causally or to all.

        A `kv_cache` holds earlier keys and values, and takes those of `x` at its `positions`.
        """
        rotation = sinusoids(positions, self.head_size)
        causal = self.causal and mask is None and x.shape[1] > 1
        for number, layer in enumerate(self.layers):
            cache = None if kv_cache is None else (kv_cache[number], positions)
            x = layer(x, rotation, mask, causal, cache)
        return self.norm(x)
