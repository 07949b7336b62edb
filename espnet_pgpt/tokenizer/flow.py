"""Flow matching from the decoded streams to the mel spectrogram."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, pad

from espnet_pgpt.layers.sequences import masked_mean, sinusoids
from espnet_pgpt.tokenizer.attention import Memory, PromptAttention
from espnet_pgpt.tokenizer.convnext import Adapter, ConvNeXt
from espnet_pgpt.utils.config import build

DETAIL_SCALE = 0.3
"""About the deviation of a standardized mel around its regression."""

QUIET_SHARE, QUIET_WEIGHT = 0.35, 0.2
"""So many of a prompt's frames, the quietest, count so little in a calibration."""

UNSEEN_FRAMES = 30
"""In a recording that prompts itself, a frame attends only to those farther away than this."""


class Conditions(NamedTuple):
    """What a mel is made from."""

    streams: Tensor  # (batch, frames, size), decoded from their tokens
    speaker: Tensor  # (batch, size)
    mask: Tensor  # (batch, frames)
    memory: Memory | None = None  # the prompt, for `attention`
    comb: Tensor | None = None  # like a mel, as `Harmonics` gives it
    guess: Tensor | None = None  # the mel by `Timbre`
    adapter: Adapter = ()  # to the voice

    def self_prompted(self) -> "Conditions":
        """For a recording that begins with its own prompt, hide from each frame the answer."""
        if self.memory is None:
            return self
        time = torch.arange(self.mask.shape[1], device=self.mask.device)
        far = (time[:, None] - time[: self.memory.frames.shape[1]]).abs() > UNSEEN_FRAMES
        return self._replace(memory=self.memory._replace(visible=far[None]))

    def crop(self, span: slice) -> "Conditions":
        """Keep those frames of `self_prompted` ones."""
        memory = self.memory and self.memory._replace(visible=self.memory.visible[:, span])
        comb, guess = (None if x is None else x[:, span] for x in (self.comb, self.guess))
        streams, mask = self.streams[:, span], self.mask[:, span]
        return Conditions(streams, self.speaker, mask, memory, comb, guess)


def frame_weights(mel: Tensor) -> Tensor:
    """Return how much each frame of a reference counts in a fit to it, `(1, frames, 1)`."""
    loudness = mel.mean(-1, keepdim=True)
    return QUIET_WEIGHT + (loudness >= loudness.quantile(QUIET_SHARE))


class FlowMatching(nn.Module):
    """Regresses a smooth mel, then carries noise to the detail that the regression lacks.

    A mel here is standardized and stacked: `(batch, frames, steps_per_frame * n_mels)`.
    `attention` holds the settings of a `PromptAttention`, if the regression is to have one.
    With `harmonics`, it is given where they lie, and says only how deep they are.
    With `guessed`, it corrects the guess of a `Timbre`, and else the prompt's mean spectrum.
    `ridge` holds a calibration toward zero, for each channel of the width.
    """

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
        attention: Mapping[str, Any] | None = None,
        harmonics: bool = False,
        guessed: bool = False,
        ridge: float = 0.5,
    ) -> None:
        super().__init__()
        self.n_mels, self.steps_per_frame, self.width = n_mels, steps_per_frame, width
        self.ridge, size = ridge, n_mels * steps_per_frame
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
        self.attention = None
        if attention is not None:
            sizes = {"input_size": input_size, "mel_size": size, "width": width}
            self.attention = build(PromptAttention, attention, "attention", **sizes)
        if harmonics:
            self.comb_input, self.comb_depth = nn.Linear(size, width), nn.Linear(width, size)
            nn.init.normal_(self.comb_depth.weight, std=0.01)
        if guessed:
            self.guess_input = nn.Linear(size, width)

    def remember(
        self, streams: Tensor, mel: Tensor, speaker: Tensor, mask: Tensor
    ) -> Memory | None:
        """Encode a prompt for `attention`."""
        if self.attention is None:
            return None
        return self.attention.read(streams, mel, self.speaker_input(speaker), mask)

    def regress(self, given: Conditions) -> tuple[Tensor, Tensor]:
        """Return the smooth mel, and the hidden frames that it was read from."""
        x, style = self.streams_input(given.streams), self.speaker_input(given.speaker)
        if given.comb is not None:
            x = x + self.comb_input(given.comb)
        base = given.speaker[:, None, -self.n_mels :].tile(self.steps_per_frame)
        if given.guess is not None:
            x, base = x + self.guess_input(given.guess), given.guess
        layers = () if self.attention is None else self.attention.layers
        between = [functools.partial(layer, memory=given.memory) for layer in layers]
        hidden = self.regression(x, style, given.mask, between, given.adapter)
        smooth = self.regression_output(hidden).float() + base  # sums stay in float32
        if given.comb is not None:
            smooth = smooth + self.comb_depth(hidden) * given.comb
        return smooth, hidden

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

    def losses(
        self, smooth: Tensor, hidden: Tensor, mel: Tensor, mask: Tensor
    ) -> dict[str, Tensor]:
        """Return the regression's squared error and the flow matching loss."""
        context = self.context_input(hidden)
        detail = (mel - smooth.detach()) / DETAIL_SCALE
        noise = torch.randn_like(detail)
        time = torch.rand(len(mel), device=mel.device)
        velocity = self.velocity(noise.lerp(detail, time[:, None, None]), time, context, mask)
        return {
            "mel": masked_mean((smooth - mel).square(), mask),
            "flow": masked_mean((velocity - (detail - noise)).square(), mask),
        }

    def sample(
        self,
        hidden: Tensor,
        mask: Tensor,
        steps: int,
        temperature: float,
        noise: Tensor | None = None,
    ) -> Tensor:
        """Make the detail by `steps` Euler steps, from unit `noise` times `temperature`."""
        context, size = self.context_input(hidden), self.detail_input.in_features
        if noise is None:
            noise = torch.randn(*mask.shape, size, device=mask.device)
        detail = temperature * noise
        for step in range(steps):
            time = detail.new_full((len(detail),), step / steps)
            detail = detail + self.velocity(detail, time, context, mask) / steps
        return DETAIL_SCALE * detail

    def regressors(self, hidden: Tensor) -> Tensor:
        """What a calibration is linear in. The constant is large, so the ridge leaves it free."""
        return pad(layer_norm(hidden, (self.width,)), (0, 1), value=10.0)

    def calibrate(self, prompt: Conditions, mel: Tensor) -> Tensor:
        """Fit what the regression gets wrong of a `self_prompted` recording, by its hidden frames.

        The speaker vector holds what training's voices had in common. This ridge regression
        adds how the reference itself says each sound.
        """
        smooth, hidden = self.regress(prompt)
        with torch.autocast(mel.device.type, enabled=False):
            inputs = self.regressors(hidden[0].float())
            weighted = inputs * frame_weights(mel)[0]
            # A frame's steps share one map, as a difference between them would hum at 50 Hz.
            error = (mel - smooth)[0].unflatten(-1, (-1, self.n_mels)).mean(1)
            ridge = self.ridge * self.width * torch.eye(inputs.shape[1], device=mel.device)
            fit = torch.linalg.solve(weighted.T @ inputs + ridge, weighted.T @ error)
        return fit.tile(self.steps_per_frame)
