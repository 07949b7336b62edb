"""The Parallel AR, as the paper has it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from espnet_pgpt.constants import PROMPT_FRAMES
from espnet_pgpt.layers.model import Model, Report, report
from espnet_pgpt.layers.sequences import crop, join, length_mask, window
from espnet_pgpt.layers.streams import SplitHeads, StreamDropout, StreamEmbedding, token_loss
from espnet_pgpt.layers.transformer import Transformer


@dataclass(frozen=True, kw_only=True)
class ARConfig:
    """The first four follow from the text's table and the tokenizer. The rest is `model_conf`.

    Attributes:
        history_dropout: For each stream, the share of earlier tokens hidden in training.
        all_layers: Predict every RVQ layer, each with its own head: the "only AR" ablation.
        prompt_frames: How much of the prompt is read.
    """

    symbols: int
    streams: int
    rvq_layers: int
    codebook_size: int
    width: int = 1024
    layers: int = 12
    heads: int = 16
    expansion: int = 4
    dropout: float = 0.0
    history_dropout: Sequence[float] = (0.0, 0.0)
    all_layers: bool = False
    prompt_frames: int = PROMPT_FRAMES


class Condition(NamedTuple):
    """What to say and in whose voice, padded."""

    text: Tensor  # (batch, symbols)
    text_lengths: Tensor
    prompt: Tensor  # (batch, frames, streams, layers)
    prompt_lengths: Tensor


def special_token(width: int) -> nn.Parameter:
    return nn.Parameter(0.3 * torch.randn(width))


class StopCheck(nn.Linear):
    """Reads both halves of the output, and gives the logit that this frame is the last."""

    def __init__(self, width: int) -> None:
        super().__init__(width, 1)

    def forward(self, hidden: Tensor) -> Tensor:
        return super().forward(hidden)[..., 0]


class ParallelAR(Model):
    """A decoder over `text, separator, prompt, start, frames` that predicts all streams at once."""

    def __init__(self, config: ARConfig) -> None:
        super().__init__()
        self.config, self.prompt_frames = config, config.prompt_frames
        self.depth = config.rvq_layers if config.all_layers else 1
        width, tokens = config.width, (config.streams, self.depth, config.codebook_size)
        self.pointer: nn.Module | None = None  # the paper's AR finds its place by attention
        self.exported: Any = None  # see `onnx_backend.export`

        # A stored optimizer state goes by the order of these.
        self.text_embedding = nn.Embedding(config.symbols, width)
        nn.init.normal_(self.text_embedding.weight, std=0.3)
        self.token_embedding = StreamEmbedding(*tokens, width)
        self.history_dropout = StreamDropout(config.history_dropout[: config.streams])
        self.add_conditioning()
        self.transformer = Transformer(
            width, config.layers, config.heads, config.expansion, config.dropout, causal=True
        )
        self.heads = SplitHeads(*tokens, width)
        self.stop_check = StopCheck(width)

    def add_conditioning(self) -> None:
        self.separator = special_token(self.config.width)
        self.prompt_mark = special_token(self.config.width)
        self.start = special_token(self.config.width)

    def embed_prefix(self, condition: Condition) -> tuple[Tensor, Tensor]:
        """Return all that comes before `start`, `(batch, positions, width)`, and its lengths."""
        text, text_lengths, prompt, prompt_lengths = condition
        separator = self.separator.expand(len(text), 1, -1)
        prompt = self.token_embedding(prompt[..., : self.depth]) + self.prompt_mark
        return join(
            [
                (self.text_embedding(text), text_lengths),
                (separator, torch.ones_like(text_lengths)),
                (prompt, prompt_lengths),
            ]
        )

    def embed_history(self, tokens: Tensor) -> Tensor:
        """Frames that were said already, `(..., streams, layers)`, to `(..., width)`."""
        return self.history_dropout(self.token_embedding(tokens[..., : self.depth]))

    def shift_right(self, tokens: Tensor) -> Tensor:
        """Return each frame's input under teacher forcing: the frame before it, or `start`."""
        start = self.start.expand(len(tokens), 1, -1)
        return torch.cat([start, self.embed_history(tokens[:, :-1])], dim=1)

    def attend(self, condition: Condition, inputs: Tensor, lengths: Tensor) -> Tensor:
        """Return the hidden states of `inputs` `(batch, frames, width)`, read after the prefix."""
        prefix, prefix_lengths = self.embed_prefix(condition)
        sequence, _ = join([(prefix, prefix_lengths), (inputs, lengths)])
        return window(self.transformer(sequence), prefix_lengths, inputs.shape[1])

    def predict(
        self, condition: Condition, tokens: Tensor, lengths: Tensor, durations: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return each frame's token logits and stop logit, given the true frames before it."""
        hidden = self.attend(condition, self.shift_right(tokens), lengths)
        return self.heads(hidden), self.stop_check(hidden)

    def stop_targets(self, frames: int, lengths: Tensor, durations: Tensor) -> Tensor:
        """Return `(batch, frames)`, True at the last frame of each utterance."""
        return torch.arange(frames, device=lengths.device) == lengths[:, None] - 1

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
        """Tokens are `(batch, frames, streams, layers)`. Everything is padded with zeros.

        `durations` gives each symbol's frames, which only a variant with a pointer reads.
        """
        prompt, prompt_lengths = crop(prompt, prompt_lengths, self.prompt_frames, self.training)
        condition = Condition(text, text_lengths, prompt, prompt_lengths)
        logits, stop_logits = self.predict(condition, tokens, tokens_lengths, durations)
        mask = length_mask(tokens_lengths, tokens.shape[1])
        loss, stats = token_loss(logits[mask], tokens[mask][..., : self.depth], "token")
        last = self.stop_targets(tokens.shape[1], tokens_lengths, durations)
        stop_loss = binary_cross_entropy_with_logits(stop_logits[mask], last[mask].float())
        return report(loss + stop_loss, stats | {"stop_loss": stop_loss}, int(mask.sum()))
