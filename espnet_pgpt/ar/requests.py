"""What the AR is asked to say, and what follows from that alone: frame limits and random draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from espnet_pgpt.ar.model import Condition, ParallelAR
from espnet_pgpt.constants import SPACE
from espnet_pgpt.layers.sequences import padded

MAX_SYMBOL_FRAMES = 40
"""The pointer leaves a symbol after this many frames at the latest."""

MAX_MEAN_FRAMES = 15
"""The plain AR is cut off at this many frames a symbol, several times what speech takes."""


@dataclass(frozen=True)
class Request:
    """What to say. The same `seed` draws the same numbers, whatever else is in the batch."""

    text: Tensor  # (symbols,)
    prompt: Tensor  # (frames, streams, layers)
    seed: int = 0
    durations: Tensor | None = None  # as in `Generated`; kept as they are, at any speed or pace
    semantic: Tensor | None = None  # (frames, layers), to take in place of the first stream's
    pace: float = 1.0  # multiplies `speed` for this request alone; the plain AR ignores it
    marks: Sequence[int] = ()  # the ids of punctuation, which like `SPACE` lasts no frames
    contrast: Tensor | None = None  # like `text`: what the acoustic stream is guided away from
    guidance: float = 0.0  # how far
    history: Sequence[float] = (1.0, 1.0)  # for each stream, the share of its tokens fed back

    @property
    def timed(self) -> Tensor:
        return ~torch.isin(self.text, self.text.new_tensor([SPACE, *self.marks]))


def collate(requests: Sequence[Request]) -> Condition:
    return Condition(*padded([r.text for r in requests]), *padded([r.prompt for r in requests]))


def draw_uniform(requests: Sequence[Request], shape: tuple[int, int, int]) -> Tensor:
    """Return all that the sampler will draw, `(frames, batch, streams, layers)`, from the seeds."""
    draws = [torch.rand(shape, generator=torch.Generator().manual_seed(r.seed)) for r in requests]
    return torch.stack(draws, dim=1).to(requests[0].text.device)


def draw_history(model: ParallelAR, requests: Sequence[Request], uniform: Tensor) -> Tensor:
    """Choose the tokens that the next step reads, `(frames, batch, streams, 1)`.

    It is `history_dropout` kept on at synthesis, as Tacotron keeps its prenet's, so a stream that
    was trained without is always read. The low bits of the sampler's numbers decide, which have
    next to no say in the token.
    """
    rates = list(enumerate(model.history_dropout.rates))
    shares = uniform.new_tensor(
        [[r.history[n] if 0 < p < 1 else 1 - p for n, p in rates] for r in requests]
    )
    return (uniform[..., :1] * 2**12).frac() < shares[..., None]


def frame_limits(model: ParallelAR, request: Request) -> Tensor:
    """Return the most frames that each symbol, or else the whole text, may last."""
    if request.durations is not None:
        return request.durations
    if model.pointer is None:
        return request.text.new_tensor([MAX_MEAN_FRAMES * len(request.text)])
    return request.timed * MAX_SYMBOL_FRAMES


def retime(
    requests: Sequence[Request], durations: Sequence[Tensor], speeds: Sequence[float]
) -> list[Request]:
    return [
        replace(request, durations=stretch(natural, 1 / speed))
        for request, natural, speed in zip(requests, durations, speeds, strict=True)
    ]


def stretch(durations: Tensor, factor: float) -> Tensor:
    """Scale durations so that their roundings cancel, and no sound is lost."""
    scaled, owed = [], 0.0
    for frames in durations.tolist():
        owed += frames * factor
        scaled.append(max(1, round(owed)) if frames else 0)
        owed -= scaled[-1]
    return durations.new_tensor(scaled)
