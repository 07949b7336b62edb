"""A sentence's durations, F0 and volume, which a user may edit before it is spoken."""

import copy
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.rendering import Frames
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.text.documents.ssml import LIMITS
from espnet_pgpt.text.passages import Passage, places

MAX_SECONDS = 60
RANGES = {"durations": (0, MAX_SECONDS * FRAME_RATE), "f0": (20, 1500), "volume": LIMITS["volume"]}


class PlannedWord(NamedTuple):
    text: str
    symbols: slice  # of `durations`
    frames: slice  # of `f0` and `volume`


class Plan:
    """How a sentence will be said. Change its three arrays, and give it to `say` or `stream`.

    Attributes:
        durations: The 20 ms frames of each of `symbols`. Spaces and punctuation have none.
        f0: Each frame's, in Hz. It is empty if the model has no F0.
        volume: Each frame's factor on the amplitude.
        words: Where each lies in those arrays. Frames are those first planned, and move with
            their symbols when durations change.
    """

    def __init__(
        self, model: Synthesizer, passage: Passage, voice: Voice, durations: Tensor, frames: Frames
    ) -> None:
        self.passage, self.voice, self.text = passage, voice, passage.text
        self.symbols = [model.text_encoder.symbols[index] for index in passage.ids]
        self.first_durations = durations.cpu().numpy()
        self.durations: NDArray = self.first_durations.astype(float)
        self.f0: NDArray = np.zeros(0) if frames.f0 is None else frames.f0.cpu().double().numpy()
        self.volume: NDArray = frames.volume.cpu().double().numpy()
        self.shapes = {name: getattr(self, name).shape for name in RANGES}
        starts = [0, *self.first_durations.cumsum().tolist()]
        self.words = [
            PlannedWord(text, own, slice(starts[own.start], starts[own.stop]))
            for text, own in places(passage.words)
        ]

    def __repr__(self) -> str:
        return f"Plan({self.text!r})"

    def checked(self) -> Self:
        """Return a copy that later edits do not reach, or name what is wrong with those so far."""
        own = copy.copy(self)
        for name, (least, most) in RANGES.items():
            setattr(own, name, values := np.array(getattr(self, name), float))
            if values.shape != self.shapes[name] or not all((least <= values) & (values <= most)):
                raise InputError(
                    f"{self}: `{name}` must be {self.shapes[name][0]} numbers from {least:g} "
                    f"to {most:g}."
                )
        if own.durations[self.first_durations == 0].any():
            raise InputError(f"{self}: spaces and punctuation last no frames. Add an SSML <break>.")
        if own.durations.sum() > MAX_SECONDS * FRAME_RATE:
            raise InputError(f"{self} may last at most {MAX_SECONDS} seconds.")
        own.durations = np.maximum(own.durations, self.first_durations > 0)
        return own

    def retime(self, values: NDArray, durations: NDArray) -> NDArray:
        """Return values by frame, such as `f0`, for symbols of these `durations`."""
        new, old = (
            np.append(0, own[durations > 0].cumsum()) for own in (durations, self.first_durations)
        )
        frames = np.interp(np.arange(new[-1]) + 0.5, new, old) - 0.5
        return np.interp(frames, np.arange(len(values)), values)


def check_plans(given: Plan | Sequence[Plan], model: Synthesizer) -> list[Plan]:
    plans = given if isinstance(given, Sequence) else [given]
    if not plans or not all(isinstance(plan, Plan) for plan in plans):
        raise InputError(f"Give a text, a document or plans to say, and not {given!r:.80}.")
    if any(plan.voice.space not in (None, model.voice_space) for plan in plans):
        raise InputError("These plans are another model's. Say them with the model that made them.")
    return [plan.checked() for plan in plans]
