"""The flow's network: ConvNeXt blocks along time, steered by one vector."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import layer_norm, linear

type Adapter = Sequence[Sequence[Tensor]]
"""For each of the MLPs' linear layers, the two factors of a change to its weights, or new ones."""


def adapted(layer: Any, x: Tensor, own: Sequence[Tensor]) -> Tensor:
    if len(own) == 1:
        return linear(x, own[0], layer.bias)
    return layer(x) + linear(linear(x, own[0]), own[1])


class Block(nn.Module):
    def __init__(self, width: int, expansion: int, kernel: int) -> None:
        super().__init__()
        # As a 2-D convolution it takes (batch, time, width) memory as it lies, which is faster.
        self.mix = nn.Conv2d(width, width, (1, kernel), padding=(0, kernel // 2), groups=width)
        self.modulation = nn.Linear(width, 2 * width)
        self.mlp = nn.Sequential(
            nn.Linear(width, expansion * width), nn.GELU(), nn.Linear(expansion * width, width)
        )

    def forward(self, x: Tensor, style: Tensor, mask: Tensor, adapter: Adapter) -> Tensor:
        x = x * mask[..., None]
        mixed = x + self.mix(x[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]
        scale, shift = self.modulation(style)[:, None].chunk(2, dim=-1)
        hidden = shift.addcmul(layer_norm(mixed, mixed.shape[-1:]), 1 + scale)
        if not adapter:
            return x + self.mlp(hidden)
        first, activation, second = self.mlp
        return x + adapted(second, activation(adapted(first, hidden, adapter[0])), adapter[1])


class ConvNeXt(nn.Module):
    """Having no positions, it is trained on short crops and run on any length."""

    def __init__(self, width: int, blocks: int, expansion: int, kernel: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(width, expansion, kernel) for _ in range(blocks))

    @property
    def linears(self) -> list[Any]:
        """Those that an `Adapter` changes, in its order."""
        return [block.get_submodule(name) for block in self.blocks for name in ("mlp.0", "mlp.2")]

    def forward(
        self,
        x: Tensor,
        style: Tensor,
        mask: Tensor,
        between: Sequence[Callable[..., Tensor]] = (),
        adapter: Adapter = (),
    ) -> Tensor:
        """`x` is `(batch, frames, width)` and `style` is `(batch, width)`.

        The layers in `between` run before evenly spread blocks.
        """
        places = [(n + 1) * len(self.blocks) // (len(between) + 1) for n in range(len(between))]
        for number, block in enumerate(self.blocks):
            for layer in itertools.compress(between, (place == number for place in places)):
                x = layer(x)
            x = block(x, style, mask, adapter[2 * number : 2 * number + 2])
        return x
