"""The decoder's adversarial part: a postnet that sharpens the mel, and its discriminator.

A mel that minimizes a squared error is blurred, and sounds robotic through any vocoder. Both
networks treat the mel as an image `(batch, channels, steps, n_mels)`.
"""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import avg_pool2d, interpolate, l1_loss, leaky_relu, pad

from espnet_pgpt.constants import GRADES

SLOPE = 0.1
HIDDEN_CHANNELS = 4
BLURS = ((3, 1), (1, 0)), ((1, 3), (0, 1))
"""The kernel and the padding of an average over time, and of one over frequency."""


def image(*channels: Tensor) -> Tensor:
    """Join `(batch, steps, n_mels, any)`, in the memory layout that convolves fastest."""
    return torch.cat(channels, dim=-1).permute(0, 3, 1, 2)


class Stem(nn.Module):
    """A first convolution, with a bias for each frequency and for each grade of recording."""

    def __init__(self, channels: int, width: int, n_mels: int, stride: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(channels, width, 3, stride, padding=1)
        self.frequency = nn.Parameter(0.2 * torch.randn(-(-n_mels // stride), width))
        self.grade = nn.Parameter(0.1 * torch.randn(GRADES, width))

    def forward(self, x: Tensor, grade: Tensor) -> Tensor:
        x = self.convolution(x)
        return x + image((self.frequency + self.grade[grade, None])[:, None].to(x.dtype))


class Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        first, second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
        nn.init.normal_(second.weight, std=0.01)
        super().__init__(nn.LeakyReLU(SLOPE), first, nn.LeakyReLU(SLOPE, inplace=True), second)

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class UNet(nn.Module):
    """One level, around the coarser ones."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.before, self.after = Residual(widths[0]), Residual(widths[0])
        self.coarser = None
        if len(widths) > 1:
            self.coarser = nn.Sequential(
                nn.Conv2d(widths[0], widths[1], 2, stride=2),
                UNet(widths[1:]),
                nn.Conv2d(widths[1], widths[0], 1),
            )

    def forward(self, x: Tensor) -> Tensor:
        x = self.before(x)
        if self.coarser is not None:
            odd = x.shape[2] % 2 or x.shape[3] % 2
            even = pad(x, (0, x.shape[3] % 2, 0, x.shape[2] % 2)) if odd else x
            coarse = interpolate(self.coarser(even), scale_factor=2)
            x = x + (coarse[..., : x.shape[2], : x.shape[3]] if odd else coarse)
        return self.after(x)


class Discriminator(nn.Module):
    """Scores patches of growing size. Real ones should get 1, and the postnet's 0."""

    def __init__(self, n_mels: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.stem = Stem(4, widths[0], n_mels, stride=2)
        pairs = itertools.pairwise(widths)
        self.layers = nn.ModuleList(nn.Conv2d(a, b, 3, 2, padding=1) for a, b in pairs)
        self.scores = nn.ModuleList(nn.Conv2d(width, 1, 3, padding=1) for width in widths[1:])

    def forward(
        self, mel: Tensor, comb: Tensor, grade: Tensor
    ) -> tuple[list[Tensor], list[Tensor]]:
        """Return the scores and the features. Fine structure is amplified along each axis."""
        blurs = (avg_pool2d(mel, size, 1, margin, False, False) for size, margin in BLURS)
        channels = mel, comb, *(4 * (mel - blurred) for blurred in blurs)
        features = [leaky_relu(self.stem(image(*(c[..., None] for c in channels)), grade), 0.2)]
        for layer in self.layers:
            features.append(leaky_relu(layer(features[-1]), 0.2))
        return [s(x).float() for s, x in zip(self.scores, features[1:], strict=True)], features


class Postnet(nn.Module):
    """A U-Net that makes the final mel from the regression, the flow's detail and noise.

    Args:
        widths: The U-Net's channels at each level, from the finest.
        discriminator_widths: Likewise. A pack keeps the discriminator, for fine-tuning.
        share: Of a batch's rows, how many train it. The cleanest go first.
        start_step: The tokenizer's step at which it begins to train.
        flow_steps: The Euler steps that make its input in training.
    """

    def __init__(
        self,
        n_mels: int,
        steps_per_frame: int,
        hidden_size: int,
        widths: Sequence[int] = (32, 64, 128, 192),
        discriminator_widths: Sequence[int] = (64, 128, 192, 192),
        share: float = 0.5,
        start_step: int = 0,
        flow_steps: int = 2,
    ) -> None:
        super().__init__()
        self.n_mels, self.share = n_mels, share
        self.start_step, self.flow_steps = start_step, flow_steps
        spread = nn.Linear(hidden_size, steps_per_frame * n_mels * HIDDEN_CHANNELS)
        nn.init.normal_(spread.weight, std=0.01)
        self.hidden_input = nn.Sequential(nn.LayerNorm(hidden_size), spread)
        self.stem = Stem(4 + HIDDEN_CHANNELS, widths[0], n_mels, stride=1)
        self.network = UNet(widths)
        self.output = nn.Conv2d(widths[0], 3, 3, padding=1)
        nn.init.normal_(self.output.weight, std=0.005)
        self.discriminator = Discriminator(n_mels, discriminator_widths)

    def unstack(self, frames: Tensor) -> Tensor:
        return frames.reshape(len(frames), -1, self.n_mels)

    def forward(
        self,
        smooth: Tensor,
        detail: Tensor,
        comb: Tensor,
        hidden: Tensor,
        grade: Tensor,
        noise: Tensor | None = None,
    ) -> Tensor:
        """The first three are standardized and stacked, as is the mel that it returns."""
        shape, noise = smooth.shape, torch.randn_like(smooth) if noise is None else noise
        smooth, detail, comb, noise = map(self.unstack, (smooth, detail, comb, noise))
        context = self.hidden_input(hidden).reshape(*smooth.shape, HIDDEN_CHANNELS)
        given = torch.stack([smooth, 3 * detail, comb, noise], dim=-1).to(context.dtype)
        x = self.network(self.stem(image(given, context), grade))
        shift, kept, gain = self.output(leaky_relu(x, SLOPE)).float().unbind(1)
        return (smooth + shift + (0.5 + kept) * detail + 0.2 * gain * noise).reshape(shape)

    def losses(
        self, fake: Tensor, real: Tensor, comb: Tensor, grade: Tensor, mask: Tensor, bands: Tensor
    ) -> dict[str, Tensor]:
        """Return both sides' least-squares losses, so that one backward pass trains both.

        The discriminator's loss does not reach `fake`, nor the others the discriminator.
        It sees only each recording's own `bands`.
        """
        fake, real, comb = (self.unstack(x * mask[..., None]) for x in (fake, real, comb))
        error = l1_loss(fake, real) / mask.float().mean()
        is_own = torch.arange(self.n_mels, device=bands.device) < bands[:, None, None]
        fake = fake.where(is_own, real)
        both = torch.cat([real, fake.detach()]), comb.repeat(2, 1, 1), grade.repeat(2)
        scores, features = self.discriminator(*both)
        targets = (torch.arange(2 * len(real), device=real.device) < len(real)).float()
        frozen = {name: p.detach() for name, p in self.discriminator.named_parameters()}
        fake_scores, fake_features = functional_call(
            self.discriminator, frozen, (fake, comb, grade)
        )
        terms = {
            "discriminator": [(s - targets[:, None, None, None]).square().mean() for s in scores],
            "adversarial": [(score - 1).square().mean() for score in fake_scores],
            "matching": [
                (own - true[: len(real)].detach()).abs().mean().float()
                for own, true in zip(fake_features, features, strict=True)
            ],
            "postnet": [error],
        }
        return {name: torch.stack(values).mean() for name, values in terms.items()}
