"""In-context ridge regression, by which the decoder reads how its prompt says each sound.

It is linear attention with whitened keys, trained through the solver (arXiv 1805.08136). Softmax
attention learns next to nothing of this from a thousand speakers.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from espnet_pgpt.tokenizer.convnext import ConvNeXt

FOLD_FRAMES, FOLD_MARGIN = 25, 5


class Sounds(NamedTuple):
    """What is known of each frame before any voice is: `(batch, frames, ...)`."""

    usual: Tensor  # the mel of an average voice, standardized and stacked
    features: Tensor  # in which a voice's difference from that is linear
    weights: Tensor  # how much the frame tells of a voice

    def part(self, span: slice) -> "Sounds":
        return Sounds(*(values[:, span] for values in self))

    def moments(self, mel: Tensor, n_mels: int) -> Tensor:
        """Return both sides of the normal equations. A frame's steps share one fit."""
        error = (mel - self.usual).unflatten(-1, (-1, n_mels)).mean(2)
        with torch.autocast(mel.device.type, enabled=False):
            return (self.features * self.weights).mT @ torch.cat([self.features, error], dim=-1)

    def guess(self, timbre: Tensor) -> Tensor:
        """Return the mel in a voice."""
        with torch.autocast(timbre.device.type, enabled=False):
            own = self.features @ timbre
        return self.usual + own.tile(self.usual.shape[-1] // own.shape[-1])


def solve(moments: Tensor) -> Tensor:
    """The ridge is 1, as the features learn their own scale."""
    size = moments.shape[1]
    gram = moments[..., :size] + torch.eye(size, device=moments.device)
    return torch.linalg.solve_ex(gram, moments[..., size:]).result


class Timbre(nn.Module):
    """Gives `Sounds` from the first stream and the comb, and fits a timbre to their mel."""

    def __init__(
        self,
        input_size: int,
        n_mels: int,
        steps_per_frame: int,
        width: int = 384,
        blocks: int = 3,
        feature_size: int = 192,
    ) -> None:
        super().__init__()
        self.input_size, self.width, self.sizes = (
            input_size,
            width,
            [n_mels, n_mels, feature_size, 1],
        )
        self.n_mels, self.steps_per_frame = n_mels, steps_per_frame
        self.input = nn.Linear(input_size, width)
        self.comb_input = nn.Linear(n_mels * steps_per_frame, width)
        self.network = ConvNeXt(width, blocks, expansion=2, kernel=7)
        self.output = nn.Linear(width, sum(self.sizes))
        nn.init.normal_(self.output.weight, std=0.02)

    def forward(self, streams: Tensor, comb: Tensor | None, mask: Tensor) -> Sounds:
        x, steps = self.input(streams[..., : self.input_size]), self.steps_per_frame
        x = x if comb is None else x + self.comb_input(comb)
        hidden = self.network(x, x.new_zeros(len(x), self.width), mask)
        envelope, depth, features, weights = self.output(hidden).float().split(self.sizes, dim=-1)
        usual = envelope.tile(steps) + (0 if comb is None else depth.tile(steps) * comb)
        # The constant is large, so the ridge leaves the mean spectrum free.
        features = pad(0.1 * features, (0, 1), value=3.0)
        return Sounds(usual, features, weights.sigmoid() * mask[..., None])

    def fit(self, sounds: Sounds, mel: Tensor) -> Tensor:
        """Return the timbre `(batch, features, n_mels)` of prompts, given their mel."""
        return solve(sounds.moments(mel, self.n_mels))

    def cross_validate(self, sounds: Sounds, mel: Tensor) -> Tensor:
        """Guess each half second of a prompt from the rest of it, as new speech would be."""
        whole, guesses = sounds.moments(mel, self.n_mels), []
        for start in range(0, mel.shape[1], FOLD_FRAMES):
            near = slice(max(0, start - FOLD_MARGIN), start + FOLD_FRAMES + FOLD_MARGIN)
            timbre = solve(whole - sounds.part(near).moments(mel[:, near], self.n_mels))
            guesses.append(sounds.part(slice(start, start + FOLD_FRAMES)).guess(timbre))
        return torch.cat(guesses, dim=1)
