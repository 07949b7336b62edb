"""Taking noise and the room out of a prompt's mel."""

import torch
from torch import Tensor, nn

from espnet_pgpt.tokenizer.convnext import ConvNeXt


class PromptDenoiser(nn.Module):
    """Estimates the clean mel of a prompt, so that a voice does not take on noise or a room.

    Each value is a blend of what was recorded and what the context predicts for it.
    """

    def __init__(self, size: int, width: int = 384, blocks: int = 4) -> None:
        super().__init__()
        self.input, self.floor_input = nn.Linear(size, width), nn.Linear(2 * size, width)
        self.network = ConvNeXt(width, blocks, expansion=2, kernel=7)
        self.output = nn.Linear(width, 2 * size)
        nn.init.normal_(self.output.weight, std=0.01)
        # A corpus of only poor recordings never trains it, so at first it changes next to nothing.
        nn.init.constant_(self.output.bias[size:], -2.0)

    def forward(self, mel: Tensor, mask: Tensor) -> Tensor:
        """`mel` is standardized and stacked, `(batch, frames, size)`."""
        hidden_frames = ~mask[..., None]
        mean = mel.masked_fill(hidden_frames, 0).sum(1) / mask.sum(1, keepdim=True)
        quiet = (-3 * mel.mean(-1, keepdim=True)).masked_fill(hidden_frames, -torch.inf).softmax(1)
        style = self.floor_input(torch.cat([mean, (quiet * mel).sum(1)], dim=-1))
        hidden = self.network(self.input(mel), style, mask)
        guess, doubt = self.output(hidden).float().chunk(2, dim=-1)
        return mel + (doubt - 2).sigmoid() * (guess - mel)
