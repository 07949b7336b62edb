"""The Parallel AR."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from espnet_pgpt.ar.pointer import Pointer, align
from espnet_pgpt.constants import PROMPT_FRAMES
from espnet_pgpt.errors import InputError
from espnet_pgpt.layers.model import Model, Report, report
from espnet_pgpt.layers.sequences import crop, join, length_mask, window
from espnet_pgpt.layers.streams import SplitHeads, StreamEmbedding, token_loss
from espnet_pgpt.layers.transformer import Transformer
from espnet_pgpt.utils.config import build

TONES = 5


@dataclass(frozen=True, kw_only=True)
class ARConfig:
    """The first five follow from the text's table and the tokenizer. The rest is `model_conf`.

    Attributes:
        prompt_frames: How much of the prompt is read.
        all_layers: Predict every RVQ layer, each with its own head: the "only AR" ablation.
        history_dropout: For each stream, the share of earlier tokens hidden in training, on
            average. Each utterance draws its own, so that synthesis may read back any share.
        f0_dropout: Likewise for the F0.
        sampled_history: The share of the streams' earlier tokens that training replaces by the
            model's own draws, so that it meets its mistakes. It takes a second forward pass.
        pointer: Tell each frame its symbol. False gives the paper's AR, which attends to find it.
        pointer_convolutions: Each lets the pointer see two more symbols to either side.
        lookahead: Predict the durations before any frame, and not by the stop check, so that a
            frame can lead into the next sound.
        summary: The pointer also gets a `PromptSummary`, by which durations follow the voice.
        tones: A Mandarin final is embedded as its sound plus its tone, which all finals share.
        prefix: False leaves out the text and the prompt before `start`, and implies `summary`.
        prompt_first: The prompt comes before the text, so a voice's part of the prefix can be kept.
    """

    symbols: int
    streams: int
    rvq_layers: int
    codebook_size: int
    f0: bool = False
    width: int = 1024
    layers: int = 12
    heads: int = 16
    expansion: int = 4
    dropout: float = 0.0
    prompt_frames: int = PROMPT_FRAMES
    all_layers: bool = False
    history_dropout: Sequence[float] = (0.0, 0.0)
    f0_dropout: float = 0.0
    sampled_history: float = 0.0
    pointer: bool = True
    pointer_convolutions: int = 2
    lookahead: bool = False
    summary: bool = False
    tones: bool = False
    prefix: bool = True
    prompt_first: bool = False

    def __post_init__(self) -> None:
        needs_pointer = self.lookahead, self.summary, not self.prefix, 1 in self.history_dropout
        if not self.pointer and any(needs_pointer):
            raise InputError(
                "Without `pointer`, the AR needs `prefix` and its history, "
                "and has no `lookahead` or `summary`."
            )

    def by_column[T](self, streams: Sequence[T], f0: T) -> list[T]:
        """Join a setting of the streams to that of the F0, as far as the tokens have each."""
        return [*streams[: self.streams], *[f0] * self.f0]


class Condition(NamedTuple):
    """What to say and in whose voice, padded."""

    text: Tensor  # (batch, symbols)
    text_lengths: Tensor
    prompt: Tensor  # (batch, frames, columns, layers)
    prompt_lengths: Tensor


def special_token(width: int) -> nn.Parameter:
    return nn.Parameter(0.3 * torch.randn(width))


class StopCheck(nn.Linear):
    """Reads both halves of the output, and gives the logit that this frame is the last."""

    def __init__(self, width: int) -> None:
        super().__init__(width, 1)

    def forward(self, hidden: Tensor) -> Tensor:
        return super().forward(hidden)[..., 0]


class TonalEmbedding(nn.Embedding):
    """The task sets `toneless` as `TextEncoder` has it. A final's tones have ids in a row."""

    def __init__(self, symbols: int, width: int) -> None:
        super().__init__(symbols, width)
        self.toneless = nn.Buffer(
            torch.arange(symbols, dtype=torch.float32)
        )  # ESPnet sums integers
        self.tones = nn.Parameter(0.3 * torch.randn(TONES, width))

    def forward(self, text: Tensor) -> Tensor:
        sounds = self.toneless[text].round().long()
        return super().forward(sounds) + self.tones[text - sounds]


class PromptSummary(nn.Module):
    """Pools a prompt to one vector. Which tokens a speaker uses tells their manner."""

    def __init__(self, config: ARConfig) -> None:
        super().__init__()
        sizes = config.streams, 1, config.codebook_size, config.width
        self.embedding = StreamEmbedding(*sizes, config.f0)
        self.output = nn.Linear(config.width, config.width)

    def forward(self, prompt: Tensor, lengths: Tensor) -> Tensor:
        """`(batch, frames, columns, layers)` to `(batch, 1, width)`."""
        weights = length_mask(lengths, prompt.shape[1]) / lengths[:, None]
        return self.output(weights[:, None] @ self.embedding(prompt[..., :1]))


class ParallelAR(Model):
    """A decoder over `text, separator, prompt, start, frames` that predicts all streams at once.

    `settings` are those of `ARConfig`.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.config = config = build(ARConfig, settings, "the AR's model_conf")
        self.prompt_frames, width = config.prompt_frames, config.width
        self.depth = config.rvq_layers if config.all_layers else 1
        self.dropouts = config.by_column(config.history_dropout, config.f0_dropout)
        self.exported: Any = None  # see `onnx_backend.export`
        tokens = config.streams, self.depth, config.codebook_size, width, config.f0

        # A stored optimizer state goes by the order of these.
        if config.prefix:
            self.separator, self.prompt_mark = special_token(width), special_token(width)
        self.start = special_token(width)
        self.text_embedding = (TonalEmbedding if config.tones else nn.Embedding)(
            config.symbols, width
        )
        nn.init.normal_(self.text_embedding.weight, std=0.3)
        self.token_embedding = StreamEmbedding(*tokens)
        pointer = width, config.pointer_convolutions, config.lookahead
        self.pointer = Pointer(*pointer) if config.pointer else None
        self.summary = PromptSummary(config) if config.summary or not config.prefix else None
        self.transformer = Transformer(
            width, config.layers, config.heads, config.expansion, config.dropout, causal=True
        )
        self.heads = SplitHeads(*tokens)
        if not config.lookahead:
            self.stop_check = StopCheck(width)

    def embed_prefix(self, condition: Condition) -> tuple[Tensor, Tensor]:
        """Return all that comes before `start`, `(batch, positions, width)`, and its lengths."""
        text, text_lengths, prompt, prompt_lengths = condition
        if not self.config.prefix:
            return self.start.expand(len(text), 0, -1), torch.zeros_like(text_lengths)
        separator = self.separator.expand(len(text), 1, -1)
        prompt = self.token_embedding(prompt[..., : self.depth]) + self.prompt_mark
        parts = [
            (self.text_embedding(text), text_lengths),
            (separator, torch.ones_like(text_lengths)),
            (prompt, prompt_lengths),
        ]
        return join(parts[::-1] if self.config.prompt_first else parts)

    def encode_text(self, condition: Condition) -> Tensor:
        """Return what the pointer adds to the frames of each symbol, `(batch, symbols, width)`."""
        assert self.pointer is not None
        text, text_lengths, prompt, prompt_lengths = condition
        symbols = self.text_embedding(text)
        if self.summary is not None:
            symbols = symbols + self.summary(prompt, prompt_lengths)
        return self.pointer.encode(symbols, length_mask(text_lengths, text.shape[1]))

    def shift_right(self, tokens: Tensor) -> Tensor:
        """Return each frame's input under teacher forcing: the frame before it, or `start`."""
        before = tokens[:, :-1, :, : self.depth]
        rates = self.start.new_tensor(self.dropouts)
        heard = (rates < 1).expand(before.shape[:-1])
        if self.training:  # Columns hide together, so that synthesis may take frames in strides.
            level = torch.rand(len(tokens), 1, 1, device=rates.device)
            own = level ** (1 / rates - 1)  # whose mean is the rate
            heard = torch.rand(*heard.shape[:2], 1, device=rates.device) >= own
        start = self.start.expand(len(tokens), 1, -1)
        return torch.cat([start, self.token_embedding(before, heard)], dim=1)

    def predict(
        self, condition: Condition, tokens: Tensor, lengths: Tensor, durations: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return each frame's token logits and stop logit, given the frames before it."""
        inputs, frames = self.shift_right(tokens), tokens.shape[1]
        if self.pointer is not None:
            encoded, alignment = self.encode_text(condition), align(durations, frames)
            inputs = inputs + self.pointer(encoded, alignment)
        prefix, prefix_lengths = self.embed_prefix(condition)
        sequence, _ = join([(prefix, prefix_lengths), (inputs, lengths)])
        hidden = window(self.transformer(sequence), prefix_lengths, frames)
        if self.pointer is not None and self.pointer.planner is not None:
            return self.heads(hidden), self.pointer.planner.stop_logits(encoded, alignment)
        return self.heads(hidden), self.stop_check(hidden)

    @torch.no_grad()
    def sample_history(self, logits: Tensor, tokens: Tensor) -> Tensor:
        """Replace a `sampled_history` share of the streams' top tokens by draws from `logits`."""
        streams, history = self.config.streams, tokens.clone()
        totals = logits[:, :, :streams, 0].float().softmax(-1).cumsum(-1)
        uniform, chance = torch.rand(2, *totals.shape[:-1], device=totals.device)
        drawn = torch.searchsorted(totals, uniform[..., None] * totals[..., -1:])[..., 0]
        true = tokens[:, :, :streams, 0]
        history[:, :, :streams, 0] = drawn.where(chance < self.config.sampled_history, true)
        return history

    def forward(
        self,
        text: Tensor,
        text_lengths: Tensor,
        durations: Tensor,
        prompt: Tensor,
        prompt_lengths: Tensor,
        tokens: Tensor,
        tokens_lengths: Tensor,
        **_: Any,
    ) -> Report:
        """Tokens are `(batch, frames, columns, layers)`. Everything is padded with zeros.

        `durations` gives each symbol's frames, which only the pointer reads.
        """
        prompt, prompt_lengths = crop(prompt, prompt_lengths, self.prompt_frames, self.training)
        condition, history = Condition(text, text_lengths, prompt, prompt_lengths), tokens
        if self.training and self.config.sampled_history:
            with torch.no_grad():
                logits = self.predict(condition, tokens, tokens_lengths, durations)[0]
            history = self.sample_history(logits, tokens)
        logits, stop_logits = self.predict(condition, history, tokens_lengths, durations)
        mask = length_mask(tokens_lengths, tokens.shape[1])
        loss, stats = token_loss(logits[mask], tokens[mask][..., : self.depth], "token")
        segments = tokens_lengths[:, None] if self.pointer is None else durations
        last = align(segments, tokens.shape[1]).remaining == 0
        stop_loss = binary_cross_entropy_with_logits(stop_logits[mask], last[mask].float())
        return report(loss + stop_loss, stats | {"stop_loss": stop_loss}, int(mask.sum()))
