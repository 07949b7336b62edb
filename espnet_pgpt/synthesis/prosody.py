"""A passage's rates by symbol, and its F0 and volume by frame."""

from dataclasses import dataclass

import torch
from numpy.typing import NDArray
from torch import Tensor

from espnet_pgpt.ar.loop import Generated
from espnet_pgpt.ar.requests import stretch
from espnet_pgpt.constants import PAUSE
from espnet_pgpt.layers.sequences import smooth
from espnet_pgpt.synthesis.f0 import SMOOTHING_FRAMES, Transposition
from espnet_pgpt.synthesis.plans import Plan
from espnet_pgpt.synthesis.rendering import Frames
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.text.marks import QUESTION
from espnet_pgpt.text.passages import Passage

VOLUME_FRAMES = 3
"""A longer ramp would leave much of a short word at its neighbours' volume."""


@dataclass(frozen=True)
class Job:
    passage: Passage
    voice: Voice
    seed: int
    plan: Plan | None = None  # its durations, F0 and volume, in place of the model's own

    def by_symbol(self, factor: str) -> list[float]:
        """Return the `rate`, `pitch` or `volume` of each symbol's word. Silence has the next's."""
        own = zip(self.passage.words, self.passage.styles, strict=True)
        factors = [getattr(style, factor) for (_, ids), style in own for _ in ids]
        return factors + factors[-1:]

    @property
    def rates(self) -> list[float]:
        """Each sound's, over the passage's own, which is part of its speed."""
        pairs = zip(self.passage.ids, self.by_symbol("rate"), strict=True)
        usual = self.passage.style.rate
        return [1.0 if symbol == PAUSE else rate / usual for symbol, rate in pairs]


def planned_durations(job: Job, own: Plan, decoding: Decoding) -> Tensor:
    return stretch(torch.from_numpy(own.durations), 1 / decoding.speed, job.rates)


def fit_f0(
    model: Synthesizer, job: Job, top: Generated, decoding: Decoding
) -> Transposition | None:
    if (stream := model.f0_stream) is None:
        return None
    sounds = stream.steady(top.tokens) if top.finished else None
    if sounds is not None and model.ar.pointer is not None:
        is_sound = torch.tensor(job.passage.ids) != PAUSE
        sounds = sounds[is_sound.repeat_interleave(top.durations.cpu())]
    is_question = model.text_encoder.ids.get(QUESTION) in job.passage.ids
    return stream.fit(sounds, job.voice, decoding, is_question)


def intone(
    model: Synthesizer, job: Job, top: Generated, decoding: Decoding, fit: Transposition | None
) -> Frames:
    """Give trimmed top tokens their F0 and volume: the AR's or a plan's, times their words'.

    Only the last two frames change when more follow.
    """
    tokens, stream, register = top.tokens, model.f0_stream, job.voice.register

    def by_frame(factor: str, ramp: int = SMOOTHING_FRAMES) -> Tensor:
        factors = torch.tensor(job.by_symbol(factor)[: len(top.durations)], dtype=torch.float32)
        steps = factors.repeat_interleave(top.durations.cpu()).to(model.device)
        return smooth(steps[None], ramp)[0]

    def planned(own: Plan, values: NDArray) -> Tensor:
        retimed = own.retime(values, planned_durations(job, own, decoding).numpy())
        return torch.from_numpy(retimed[: len(tokens)]).to(model.device, torch.float32)

    volume = by_frame("volume", VOLUME_FRAMES) * (
        planned(job.plan, job.plan.volume) if job.plan else 1
    )
    if stream is None:
        return Frames(tokens, None, volume)
    f0 = planned(job.plan, job.plan.f0) if job.plan else stream.contour(tokens, register, fit)
    if (fit or job.plan) and model.ar.depth == 1:
        tokens = stream.write(tokens, f0, register)
    return Frames(tokens, f0 * by_frame("pitch"), volume)
