"""Flow matching from the decoded streams to the mel spectrogram."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, pad
from typeguard import typechecked

from espnet_pgpt.layers.sequences import masked_mean, sinusoids
from espnet_pgpt.tokenizer.convnext import ConvNeXt

DETAIL_SCALE = 0.3
"""About the deviation of a standardized mel around its regression."""

RIDGE = 0.5
"""How firmly a calibration is held at zero, for each channel of the network's width."""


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
        """Return the smooth mel, and the hidden frames that it was read from."""
        style = self.speaker_input(speaker)
        hidden = self.regression(self.streams_input(streams), style, mask)
        colour = speaker[:, None, -self.n_mels :].tile(self.steps_per_frame)
        return self.regression_output(hidden) + colour, hidden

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
        smooth, hidden = self.regress(streams, speaker, mask)
        context = self.context_input(hidden)
        detail = (mel - smooth.detach()) / DETAIL_SCALE
        noise = torch.randn_like(detail)
        time = torch.rand(len(mel), device=mel.device)
        velocity = self.velocity(noise.lerp(detail, time[:, None, None]), time, context, mask)
        return {
            "mel": masked_mean((smooth - mel).square(), mask),
            "flow": masked_mean((velocity - (detail - noise)).square(), mask),
        }

    def regressors(self, hidden: Tensor) -> Tensor:
        """What a calibration is linear in. The constant is large, so the ridge leaves it free."""
        return pad(layer_norm(hidden, (self.width,)), (0, 1), value=10.0)

    def calibrate(self, streams: Tensor, speaker: Tensor, mel: Tensor) -> Tensor:
        """Fit what the regression gets wrong of one recording, as a map from its hidden frames.

        The speaker vector holds what training's voices had in common. This ridge regression
        adds how the reference itself says each sound.
        """
        smooth, hidden = self.regress(
            streams, speaker, mel.new_ones(mel.shape[:2], dtype=torch.bool)
        )
        inputs = self.regressors(hidden[0])
        ridge = RIDGE * self.width * torch.eye(inputs.shape[1], device=mel.device)
        return torch.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ (mel - smooth)[0])

    def sample(
        self,
        streams: Tensor,
        speaker: Tensor,
        mask: Tensor,
        steps: int,
        temperature: float,
        calibration: Tensor | None = None,
    ) -> Tensor:
        """Make a mel by `steps` Euler steps, from noise of deviation `temperature`."""
        smooth, hidden = self.regress(streams, speaker, mask)
        smooth = smooth.float()  # whatever the layers run in, the sums stay exact
        if calibration is not None:
            smooth = smooth + self.regressors(hidden) @ calibration
        context = self.context_input(hidden)
        detail = temperature * torch.randn_like(smooth)
        for step in range(steps):
            time = smooth.new_full((len(smooth),), step / steps)
            detail = detail + self.velocity(detail, time, context, mask) / steps
        return smooth + DETAIL_SCALE * detail
