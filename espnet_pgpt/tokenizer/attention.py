"""For packs of formats 2 to 4, whose decoder attends to its prompt and has no `Timbre`."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from espnet_pgpt.tokenizer.convnext import ConvNeXt


class Memory(NamedTuple):
    """A prompt's frames, and which of them each target frame may attend to."""

    frames: Tensor  # (batch, prompt frames, width)
    visible: Tensor  # (batch, 1 or target frames, prompt frames)


class CrossAttention(nn.Module):
    """Beside the prompt's frames it has an empty one, for a sound that the prompt lacks."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, width)

    def forward(self, x: Tensor, memory: Memory) -> Tensor:
        query = self.query(self.norm(x)).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        pairs = nn.functional.pad(self.key_value(memory.frames), (0, 0, 0, 1))
        key, value = pairs.unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        hidden = nn.functional.pad(~memory.visible, (0, 1))[:, None]
        scores = (query * query.shape[-1] ** -0.5) @ key.mT
        weights = scores.masked_fill(hidden, -torch.inf).softmax(-1)
        return x + self.output((weights @ value).transpose(1, 2).flatten(2))


class PromptAttention(nn.Module):
    """Lets the regression look up how the prompt's speaker made each sound.

    It has no positions, so it is trained on a few seconds and given any length.
    """

    def __init__(
        self, input_size: int, mel_size: int, width: int, layers: int = 3, heads: int = 4
    ) -> None:
        super().__init__()
        self.input = nn.Linear(input_size + mel_size, width)
        self.encoder = ConvNeXt(width, blocks=1, expansion=2, kernel=7)
        self.norm = nn.LayerNorm(width)
        self.layers = nn.ModuleList(CrossAttention(width, heads) for _ in range(layers))

    def read(self, streams: Tensor, mel: Tensor, style: Tensor, mask: Tensor) -> Memory:
        frames = self.encoder(self.input(torch.cat([streams, mel], dim=-1)), style, mask)
        return Memory(self.norm(frames), mask[:, None])
