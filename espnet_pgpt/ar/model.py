"""The Parallel AR."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from espnet_pgpt.ar.pointer import Pointer, segment
from espnet_pgpt.ar.stepping import GraphedSteps, Steps
from espnet_pgpt.errors import InputError
from espnet_pgpt.layers.model import Model, Report, report
from espnet_pgpt.layers.sequences import crop, join, length_mask, window
from espnet_pgpt.layers.streams import SplitHeads, StreamEmbedding, token_loss
from espnet_pgpt.layers.transformer import Transformer


class StopCheck(nn.Linear):
    """Reads both halves of the output, and gives the log-odds that this frame is the last.

    With the pointer that means the last of its symbol, and without it of the utterance.
    """

    def __init__(self, width: int) -> None:
        super().__init__(width, 1)

    def forward(self, hidden: Tensor) -> Tensor:
        return super().forward(hidden)[..., 0]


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


class ParallelAR(Model):
    """A decoder over `text, separator, prompt, start, frames` that predicts all streams at once.

    Args:
        pointer: Tell each frame its symbol. False gives the paper's plain AR.
        pointer_convolutions: Each lets the pointer see two more symbols to either side.
        lookahead: The pointer plans each symbol's length, in place of the stop check.
        history_dropout: For each stream, the share of earlier tokens hidden in training. At 1
            they are always hidden, so that a poor draw cannot lead the next one astray.
        prefix: False leaves out all before `start`, which saves a third of the work. The text
            then comes by the pointer alone, and the prompt as a `PromptSummary`.
        all_layers: Predict every RVQ layer, each with its own head, so that no NAR is needed.
        prompt_frames: How much of the prompt is read.
    """

    def __init__(
        self,
        symbols: int,
        streams: int,
        rvq_layers: int,
        codebook_size: int,
        width: int = 1024,
        layers: int = 12,
        heads: int = 16,
        expansion: int = 4,
        dropout: float = 0.0,
        pointer: bool = True,
        pointer_convolutions: int = 2,
        lookahead: bool = False,
        history_dropout: Sequence[float] = (0.0, 0.0),
        prefix: bool = True,
        all_layers: bool = False,
        prompt_frames: int = 150,
    ) -> None:
        super().__init__()
        if not pointer and (lookahead or not prefix or max(history_dropout) == 1):
            raise InputError(
                "Without `pointer`, the AR needs `prefix`, its history, and no `lookahead`."
            )
        self.lookahead, self.history_dropout = lookahead, history_dropout[:streams]
        self.depth = rvq_layers if all_layers else 1
        self.prompt_frames = prompt_frames
        self.text_embedding = nn.Embedding(symbols, width)
        nn.init.normal_(self.text_embedding.weight, std=0.3)
        self.token_embedding = StreamEmbedding(streams, self.depth, codebook_size, width)
        if prefix:
            self.separator = nn.Parameter(0.3 * torch.randn(width))
            self.prompt_mark = nn.Parameter(0.3 * torch.randn(width))
        self.start = nn.Parameter(0.3 * torch.randn(width))
        self.pointer = Pointer(width, pointer_convolutions, lookahead) if pointer else None
        self.summary = None if prefix else PromptSummary(streams, codebook_size, width)
        self.transformer = Transformer(width, layers, heads, expansion, dropout, causal=True)
        self.heads = SplitHeads(streams, self.depth, codebook_size, width)
        self.stop_check = None if lookahead else StopCheck(width)
        self.steps: type | None = None  # what runs `transformer`, if another has taken its place

    def begin(self, *inputs: Tensor) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
        """Read what `prefix` takes. Return a step: a frame's input to its output and logits."""
        kind = self.steps or (GraphedSteps if self.start.is_cuda else Steps)
        step = kind(self.transformer, *self.prefix(*inputs))
        width, shape = len(self.start), (len(self.heads.heads), self.depth, -1)

        def advance(x: Tensor) -> tuple[Tensor, Tensor]:
            output = step(x)[:, 0]
            if output.shape[1] == width:
                return output, self.heads(output)
            return output[:, :width], output[:, width:].unflatten(1, shape)  # it ran the heads too

        return advance

    def embed(self, tokens: Tensor) -> Tensor:
        return self.token_embedding(tokens[..., : self.depth])

    def recall(self, tokens: Tensor) -> Tensor:
        """Embed frames that were said already, less what `history_dropout` hides."""
        if not any(self.history_dropout):
            return self.embed(tokens)
        parts = self.embed(tokens).chunk(len(self.history_dropout), dim=-1)
        kept = []
        for part, rate in zip(parts, self.history_dropout, strict=True):
            hidden = rate == 1 or (self.training and rate > 0)
            kept.append(part * (torch.rand_like(part[..., :1]) >= rate) if hidden else part)
        return torch.cat(kept, dim=-1)

    def prefix(
        self, text: Tensor, text_lengths: Tensor, prompt: Tensor, prompt_lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Embed all that comes before the first frame, and give its lengths."""
        if self.summary is not None:
            return self.start.expand(len(text), 0, -1), torch.zeros_like(text_lengths)
        separator = self.separator.expand(len(text), 1, -1)
        return join(
            [
                (self.text_embedding(text), text_lengths),
                (separator, torch.ones_like(text_lengths)),
                (self.embed(prompt) + self.prompt_mark, prompt_lengths),
            ]
        )

    def context(
        self, text: Tensor, text_lengths: Tensor, prompt: Tensor, prompt_lengths: Tensor
    ) -> Tensor:
        """Return what the pointer adds to the frames of each symbol, `(batch, symbols, width)`."""
        assert self.pointer is not None
        symbols = self.text_embedding(text)
        if self.summary is not None:
            symbols = symbols + self.summary(prompt, prompt_lengths)
        return self.pointer.read(symbols, length_mask(text_lengths, text.shape[1]))

    def predict(
        self,
        text: Tensor,
        text_lengths: Tensor,
        durations: Tensor,
        prompt: Tensor,
        prompt_lengths: Tensor,
        tokens: Tensor,
        tokens_lengths: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Return each frame's token logits and stop logit, given the true frames before it."""
        frames = tokens.shape[1]
        inputs = torch.cat([self.start.expand(len(text), 1, -1), self.recall(tokens[:, :-1])], 1)
        if self.pointer is not None:
            context = self.context(text, text_lengths, prompt, prompt_lengths)
            index, elapsed, remaining = segment(durations, frames)
            inputs = inputs + self.pointer(context, index, elapsed, remaining)
        prefix, prefix_lengths = self.prefix(text, text_lengths, prompt, prompt_lengths)
        sequence, _ = join([(prefix, prefix_lengths), (inputs, tokens_lengths)])
        hidden = window(self.transformer(sequence), prefix_lengths, frames)
        if self.stop_check is not None:
            return self.heads(hidden), self.stop_check(hidden)
        assert self.pointer is not None
        return self.heads(hidden), self.pointer.plan(context, index, elapsed)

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
        """`durations` gives each symbol's frames. Tokens are `(batch, frames, streams, layers)`.

        Everything is padded with zeros.
        """
        prompt, prompt_lengths = crop(prompt, prompt_lengths, self.prompt_frames, self.training)
        logits, stop = self.predict(
            text, text_lengths, durations, prompt, prompt_lengths, tokens, tokens_lengths
        )
        mask = length_mask(tokens_lengths, tokens.shape[1])
        loss, stats = token_loss(logits[mask], tokens[mask][..., : self.depth], "token")
        segments = tokens_lengths[:, None] if self.pointer is None else durations
        last = segment(segments, tokens.shape[1])[2] == 0
        stop_loss = binary_cross_entropy_with_logits(stop[mask], last[mask].float())
        return report(loss + stop_loss, stats | {"stop_loss": stop_loss}, int(mask.sum()))
