"""The choices made at synthesis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from espnet_pgpt.ar.sampling import Sampler
from espnet_pgpt.errors import InputError
from espnet_pgpt.tokenizer.model import ParallelTokenizer

RANGES: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("f0_spread", "tone_spread", "f0_history", "residual", "pace"), (0, 1)),
    **dict.fromkeys(("calibration", "matching"), (0, 1)),
    "speed": (0.25, 4),
    "f0_span": (1, 24),
    "exclamation": (0, 12),
    "griffin_lim_rounds": (0, 100),
    "gate": (0, 30),
    "loudness": (-40, -14),
}


@dataclass(frozen=True)
class Decoding:
    """A pack stores its own values for these, and a call may override them.

    Attributes:
        top_k: How many tokens the AR draws from: for the first stream, then the second.
        temperature: Likewise for each stream. Lower is clearer and flatter.
        spread: Likewise: 1 takes the drawn token, 0 the most typical one. See `Sampler`.
        history: Likewise: the share of its tokens that the AR reads back. See `requests.draw`.
        f0_spread: As `spread`, for the F0. Lower is flatter.
        tone_spread: In Mandarin the F0 is drawn only from this middle share of its distribution,
            as a stray one changes the word.
        f0_history: As `history`, for the F0.
        stride: How many frames the AR makes in one pass, of which it reads back only the last.
        residual: How much of the AR's residual acoustic stream the decoder gets, from 0 to 1.
        stop_threshold: How sure the stop check must be to end a symbol. Higher is slower.
        transpose: Move the AR's F0 contour to the reference's. See `F0Stream.fit`.
        f0_span: The semitones that the AR's own contours usually span, from their 10th to their
            90th percentile. If it is given, they are scaled to the reference's span.
        exclamation: By how many semitones an exclamation is raised.
        loudness: Each sentence's, in LUFS. None leaves it as the decoder makes it.
        typical_nar: The NAR takes the most typical tokens, and not the likeliest.
        flow_steps: The flow's Euler steps.
        flow_temperature: The deviation of the flow's starting noise.
        griffin_lim_rounds: With no vocoder. More is smoother and slower.
        calibration: How much of the decoder's adaptation to the reference is used, from 0 to 1.
        matching: How far, within that, the mel moves to the reference's nearest. See `match`.
        gate: By how many decibels all is lowered that is as faint as the reference's noise.
        question_guidance: The weight of classifier-free guidance from a statement's intonation
            to a yes-no question's.
        statement_guidance: The same, from a question's to a statement's.
        pace: How far the reference's speaking rate is followed, from 0 to 1.
        speed: From 0.25 to 4. The speech is so many times as fast. See `narration.cue_one`.
    """

    top_k: Sequence[int] = (20, 50)
    temperature: Sequence[float] = (0.7, 0.9)
    spread: Sequence[float] = (1.0, 1.0)
    history: Sequence[float] = (1.0, 1.0)
    f0_spread: float = 1.0
    tone_spread: float = 1.0
    f0_history: float = 1.0
    stride: int = 1
    residual: float = 1.0
    stop_threshold: float = 0.5
    transpose: bool = False
    f0_span: float | None = None
    exclamation: float = 0.0
    loudness: float | None = None
    typical_nar: bool = False
    flow_steps: int = 10
    flow_temperature: float = 0.8
    griffin_lim_rounds: int = 12
    calibration: float = 0.0
    matching: float = 0.0
    gate: float = 0.0
    question_guidance: float = 0.0
    statement_guidance: float = 0.0
    pace: float = 0.0
    speed: float = 1.0

    def __post_init__(self) -> None:
        for name in ("top_k", "temperature"):
            pair = getattr(self, name)
            if not isinstance(pair, list | tuple) or len(pair) != 2 or min(pair) <= 0:
                raise InputError(f"{name} must be two positive numbers, one a stream, not {pair}.")
        for name in ("spread", "history"):
            pair = getattr(self, name)
            is_pair = isinstance(pair, list | tuple) and len(pair) == 2
            if not is_pair or not 0 <= min(pair) <= max(pair) <= 1:
                raise InputError(f"{name} must be two numbers, 0 to 1, one a stream, not {pair}.")
        if self.stride not in range(1, 9):
            raise InputError(f"stride must be a whole number from 1 to 8, not {self.stride}.")
        if not 0 < self.stop_threshold < 1:
            raise InputError("stop_threshold must lie between 0 and 1.")
        for name, (least, most) in RANGES.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"{name} must lie between {least} and {most}, not {value}.")
        if min(self.question_guidance, self.statement_guidance) < 0:
            raise InputError("question_guidance and statement_guidance must not be negative.")
        if self.flow_steps < 1 or self.flow_temperature < 0:
            raise InputError("flow_steps must be positive, and flow_temperature not negative.")

    def samplers(self, tokenizer: ParallelTokenizer) -> list[Sampler]:
        """Return one for each column of its tokens."""
        codes = tokenizer.codes.float().cpu().numpy()
        samplers = list(map(Sampler, self.top_k, self.temperature, self.spread, codes))
        if tokenizer.has_f0:  # whose tokens lie on a line
            layers, entries = codes.shape[1:3]
            line = np.linspace(-1, 1, entries, dtype=np.float32)[None, :, None].repeat(layers, 0)
            samplers.append(Sampler(entries, 1.0, self.f0_spread, line, ordered=True))
        return samplers
