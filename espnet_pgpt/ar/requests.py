"""What the AR is asked to say, and what follows from that alone: frame limits and random draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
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
    prompt: Tensor  # (frames, columns, layers)
    seed: int = 0
    durations: Tensor | None = None  # as in `Generated`; kept as they are, at any speed or pace
    semantic: Tensor | None = None  # (frames, layers), to take in place of the first stream's
    pace: float = 1.0  # multiplies `speed` for this request alone; the plain AR ignores it
    rates: Sequence[float] = ()  # and these multiply it for each symbol
    longest: Sequence[int] = ()  # the most frames of each symbol, at its natural speed
    marks: Sequence[int] = ()  # the ids of punctuation, which like `SPACE` lasts no frames
    contrast: Tensor | None = None  # like `text`: what the F0 is guided away from
    guidance: float = 0.0  # how far
    history: Sequence[float] = (1.0, 1.0)  # for each stream, the share that is read back
    f0_history: float = 1.0
    f0_share: float = 1.0  # the middle share of its distribution, from which the F0 is drawn
    stride: int = 1  # the frames of each pass, where `stride_of` allows

    @property
    def lines(self) -> list["Request"]:
        """A guided one has a second line in the batch, which reads the `contrast`."""
        return [self] if self.contrast is None else [self, replace(self, text=self.contrast)]

    @property
    def timed(self) -> Tensor:
        return ~torch.isin(self.text, self.text.new_tensor([SPACE, *self.marks]))


def collate(requests: Sequence[Request]) -> Condition:
    return Condition(*padded([r.text for r in requests]), *padded([r.prompt for r in requests]))


def stride_of(model: ParallelAR, request: Request) -> int:
    """Return how many frames one pass makes. Only the last of them is read back.

    More than one needs their symbols beforehand, and an AR that has trained without its history.
    """
    return request.stride if request.durations is not None and all(model.dropouts) else 1


def draw(model: ParallelAR, request: Request, frames: int) -> tuple[NDArray, NDArray]:
    """Return the sampler's numbers `(frames, columns, layers)`, and which tokens are read back.

    That is `history_dropout` kept on at synthesis, as Tacotron keeps its prenet's, so a column that
    was trained without is always read. The low bits of the sampler's numbers decide, which have
    next to no say in the token. A stride's frames share their numbers, so that their F0s agree.
    """
    generator = torch.Generator().manual_seed(request.seed)
    uniform = torch.rand(frames, len(model.dropouts), model.depth, generator=generator).numpy()
    stride = stride_of(model, request)
    uniform = uniform[::stride].repeat(stride, axis=0)[:frames]
    pairs = zip(
        model.config.by_column(request.history, request.f0_history), model.dropouts, strict=True
    )
    shares = np.array([share if 0 < rate < 1 else 1 - rate for share, rate in pairs])
    heard, f0 = uniform[..., 0] * 2**12 % 1 < shares, uniform[:, model.config.streams :]
    f0 += (1 - request.f0_share) * (0.5 - f0)
    return uniform, heard


def frame_limits(model: ParallelAR, request: Request) -> Tensor:
    """Return the most frames that each symbol, or else the whole text, may last."""
    if request.durations is not None:
        return request.durations
    if model.pointer is None:
        return request.text.new_tensor([MAX_MEAN_FRAMES * len(request.text)])
    return request.timed * request.text.new_tensor(request.longest or MAX_SYMBOL_FRAMES)


def stretch(durations: Tensor, factor: float, rates: Sequence[float] = ()) -> Tensor:
    """Scale durations so that their roundings cancel, and no sound is lost.

    Each is then divided by its rate, which leaves those of the others as they were.
    """
    frames = durations.tolist()
    for factors in ([factor] * len(frames), [1 / rate for rate in rates]):
        owed = 0.0
        for place, own in enumerate(factors):
            owed += frames[place] * own
            frames[place] = max(1, round(owed)) if frames[place] else 0
            owed -= frames[place]
    return torch.tensor(frames, device=durations.device)
