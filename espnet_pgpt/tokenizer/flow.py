"""Flow matching from the decoded streams to the mel spectrogram."""

import torch
from torch import Tensor, nn
from typeguard import typechecked

from espnet_pgpt.layers.sequences import masked_mean, sinusoids
from espnet_pgpt.tokenizer.convnext import ConvNeXt

DETAIL_SCALE = 0.3
"""About the deviation of a standardized mel around its regression."""


class FlowMatching(nn.Module):
    """Regresses a smooth mel, then carries noise to the detail that the regression lacks.

    A mel here is standardized and stacked: `(batch, frames, steps_per_frame * n_mels)`.
    """

    @typechecked
    def __init__(
        self,
        input_size: int,
        speaker_size: int,
        n_mels: int,
        steps_per_frame: int,
        width: int = 768,
        regression_blocks: int = 6,
        flow_blocks: int = 10,
        expansion: int = 3,
        kernel: int = 7,
    ) -> None:
        super().__init__()
        self.n_mels, self.steps_per_frame, self.width = n_mels, steps_per_frame, width
        size = n_mels * steps_per_frame
        self.streams_input = nn.Linear(input_size, width)
        self.speaker_input = nn.Linear(speaker_size, width)
        self.regression = ConvNeXt(width, regression_blocks, expansion, kernel)
        self.regression_output = nn.Linear(width, size)
        self.time_input = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
        self.context_input = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.detail_input = nn.Linear(size, width)
        self.field = ConvNeXt(width, flow_blocks, expansion, kernel)
        self.field_output = nn.Linear(width, 2 * size)
        for output in (self.regression_output, self.field_output):
            nn.init.normal_(output.weight, std=0.01)

    def regress(self, streams: Tensor, speaker: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return the smooth mel, and the context that the velocity is computed from."""
        style = self.speaker_input(speaker)
        hidden = self.regression(self.streams_input(streams), style, mask)
        colour = speaker[:, None, -self.n_mels :].tile(self.steps_per_frame)
        return self.regression_output(hidden) + colour, self.context_input(hidden)

    def velocity(self, detail: Tensor, time: Tensor, context: Tensor, mask: Tensor) -> Tensor:
        """The field at `time` `(batch,)`, which runs from noise at 0 to speech at 1.

        The network corrects the field that is exact for unit Gaussian detail, through a
        gain on each value and a shift. So it need not carry the noise through its width.
        """
        t = time[:, None, None]
        variance = t.square() + (1 - t).square()
        style = self.time_input(sinusoids(100 * time, self.width))
        hidden = self.field(self.detail_input(detail * variance.rsqrt()) + context, style, mask)
        gain, shift = self.field_output(hidden).chunk(2, dim=-1)
        return ((2 * t - 1) / variance + gain) * detail + shift

    def forward(
        self, streams: Tensor, speaker: Tensor, mel: Tensor, mask: Tensor
    ) -> dict[str, Tensor]:
        """Return the mel's squared error and the flow matching loss."""
        smooth, context = self.regress(streams, speaker, mask)
        detail = (mel - smooth.detach()) / DETAIL_SCALE
        noise = torch.randn_like(detail)
        time = torch.rand(len(mel), device=mel.device)
        velocity = self.velocity(noise.lerp(detail, time[:, None, None]), time, context, mask)
        return {
            "mel": masked_mean((smooth - mel).square(), mask),
            "flow": masked_mean((velocity - (detail - noise)).square(), mask),
        }

    def sample(
        self, streams: Tensor, speaker: Tensor, mask: Tensor, steps: int, temperature: float
    ) -> Tensor:
        """Make a mel by `steps` Euler steps, from noise of deviation `temperature`."""
        smooth, context = self.regress(streams, speaker, mask)
        detail = temperature * torch.randn_like(smooth)
        for step in range(steps):
            time = smooth.new_full((len(smooth),), step / steps)
            detail = detail + self.velocity(detail, time, context, mask) / steps
        return smooth + DETAIL_SCALE * detail
