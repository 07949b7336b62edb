"""Our variants of the paper's AR, and the choice between them all."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from espnet_pgpt.ar.model import ARConfig, Condition, ParallelAR, special_token
from espnet_pgpt.ar.pointer import Alignment, LookaheadPointer, Pointer, align
from espnet_pgpt.errors import InputError
from espnet_pgpt.layers.sequences import length_mask
from espnet_pgpt.layers.streams import StreamEmbedding
from espnet_pgpt.utils.config import build


@dataclass(frozen=True, kw_only=True)
class VariantConfig(ARConfig):
    """The rest of `model_conf`.

    Attributes:
        pointer: Tell each frame its symbol: `PointerAR`. False gives the paper's plain AR.
        pointer_convolutions: Each lets the pointer see two more symbols to either side.
        lookahead: A duration predictor takes the stop check's place: `LookaheadAR`.
        prefix: False leaves out all before `start`, which saves a third of the work. The text
            then comes by the pointer alone, and the prompt as a `PromptSummary`.
    """

    pointer: bool = True
    pointer_convolutions: int = 2
    lookahead: bool = False
    prefix: bool = True


class PromptSummary(nn.Module):
    """Pools a prompt to one vector. Which tokens a speaker uses tells their pitch and manner."""

    def __init__(self, streams: int, codebook_size: int, width: int) -> None:
        super().__init__()
        self.embedding = StreamEmbedding(streams, 1, codebook_size, width)
        self.output = nn.Linear(width, width)

    def forward(self, prompt: Tensor, lengths: Tensor) -> Tensor:
        """`(batch, frames, streams, layers)` to `(batch, 1, width)`."""
        weights = length_mask(lengths, prompt.shape[1]) / lengths[:, None]
        return self.output(weights[:, None] @ self.embedding(prompt[..., :1]))


class PointerAR(ParallelAR):
    """Each frame is told its symbol, and the stop check says when to move on to the next."""

    config: VariantConfig
    pointer: Pointer
    pointer_class: ClassVar[type[Pointer]] = Pointer

    def add_conditioning(self) -> None:
        config = self.config
        if config.prefix:
            super().add_conditioning()
        else:
            self.start = special_token(config.width)
        self.pointer = self.pointer_class(config.width, config.pointer_convolutions)
        if not config.prefix:
            self.summary = PromptSummary(config.streams, config.codebook_size, config.width)

    def embed_prefix(self, condition: Condition) -> tuple[Tensor, Tensor]:
        if self.config.prefix:
            return super().embed_prefix(condition)
        nothing = self.start.expand(len(condition.text), 0, -1)
        return nothing, torch.zeros_like(condition.text_lengths)

    def encode_text(self, condition: Condition) -> Tensor:
        """Return what the pointer adds to the frames of each symbol, `(batch, symbols, width)`."""
        text, text_lengths, prompt, prompt_lengths = condition
        symbols = self.text_embedding(text)
        if not self.config.prefix:
            symbols = symbols + self.summary(prompt, prompt_lengths)
        return self.pointer.encode(symbols, length_mask(text_lengths, text.shape[1]))

    def predict(
        self, condition: Condition, tokens: Tensor, lengths: Tensor, durations: Tensor
    ) -> tuple[Tensor, Tensor]:
        inputs = self.shift_right(tokens)
        encoded, alignment = self.encode_text(condition), align(durations, tokens.shape[1])
        hidden = self.attend(condition, inputs + self.pointer(encoded, alignment), lengths)
        return self.heads(hidden), self.stop_logits(hidden, encoded, alignment)

    def stop_logits(self, hidden: Tensor, encoded: Tensor, alignment: Alignment) -> Tensor:
        return self.stop_check(hidden)

    def stop_targets(self, frames: int, lengths: Tensor, durations: Tensor) -> Tensor:
        """Return `(batch, frames)`, True at the last frame of each symbol."""
        return align(durations, frames).remaining == 0


class LookaheadAR(PointerAR):
    """Durations are predicted before any frame is, so a frame can lead into the next sound."""

    pointer: LookaheadPointer
    pointer_class = LookaheadPointer

    def __init__(self, config: VariantConfig) -> None:
        super().__init__(config)
        del self.stop_check

    def stop_logits(self, hidden: Tensor, encoded: Tensor, alignment: Alignment) -> Tensor:
        return self.pointer.planner.stop_logits(encoded, alignment)

    def predict_durations(self, condition: Condition, stop_threshold: float) -> Tensor:
        """Return the frames of each symbol, `(batch, symbols)`."""
        return self.pointer.planner.durations(self.encode_text(condition), stop_threshold)


def build_ar(conf: Mapping[str, Any], section: str = "ar", **sizes: int) -> ParallelAR:
    """Build the AR that `conf` asks for. `sizes` are the first four of `ARConfig`."""
    config = build(VariantConfig, conf, section, **sizes)
    if config.pointer:
        return LookaheadAR(config) if config.lookahead else PointerAR(config)
    if config.lookahead or not config.prefix or 1 in config.history_dropout:
        raise InputError(
            "Without `pointer`, the AR needs `prefix`, its history, and no `lookahead`."
        )
    return ParallelAR(config)
