"""The choices made at synthesis."""

from collections.abc import Sequence
from dataclasses import dataclass

from espnet_pgpt.errors import InputError


@dataclass(frozen=True)
class Decoding:
    """A pack stores its own values for these, and a call may override them.

    Attributes:
        top_k: How many tokens the AR draws from: for the first stream, then the second.
        temperature: Likewise for each stream. Lower is clearer and flatter.
        stop_threshold: How sure the stop check must be to end a symbol. Higher is slower.
        flow_steps: The flow's Euler steps.
        flow_temperature: The deviation of the flow's starting noise.
    """

    top_k: Sequence[int] = (20, 50)
    temperature: Sequence[float] = (0.7, 0.9)
    stop_threshold: float = 0.5
    flow_steps: int = 10
    flow_temperature: float = 0.8

    def __post_init__(self) -> None:
        for name in ("top_k", "temperature"):
            pair = getattr(self, name)
            if not isinstance(pair, list | tuple) or len(pair) != 2 or min(pair) <= 0:
                raise InputError(f"{name} must be two positive numbers, one a stream, not {pair}.")
        if not 0 < self.stop_threshold < 1:
            raise InputError("stop_threshold must lie between 0 and 1.")
        if self.flow_steps < 1 or self.flow_temperature < 0:
            raise InputError("flow_steps must be positive, and flow_temperature not negative.")
