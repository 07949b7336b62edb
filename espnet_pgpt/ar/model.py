"""The Parallel AR."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from typeguard import typechecked

from espnet_pgpt.ar.pointer import Pointer, segment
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


class ParallelAR(Model):
    """A decoder over `text, separator, prompt, start, frames` that predicts all streams at once.

    Args:
        pointer: Tell each frame its symbol. False gives the paper's plain AR.
        all_layers: Predict every RVQ layer, each with its own head, so that no NAR is needed.
        prompt_frames: How much of the prompt is read.
    """

    @typechecked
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
        all_layers: bool = False,
        prompt_frames: int = 150,
    ) -> None:
        super().__init__()
        self.depth = rvq_layers if all_layers else 1
        self.prompt_frames = prompt_frames
        self.text_embedding = nn.Embedding(symbols, width)
        nn.init.normal_(self.text_embedding.weight, std=0.3)
        self.token_embedding = StreamEmbedding(streams, self.depth, codebook_size, width)
        self.separator, self.prompt_mark, self.start = (
            nn.Parameter(0.3 * torch.randn(width)) for _ in range(3)
        )
        self.pointer = Pointer(width) if pointer else None
        self.transformer = Transformer(width, layers, heads, expansion, dropout, causal=True)
        self.heads = SplitHeads(streams, self.depth, codebook_size, width)
        self.stop_check = StopCheck(width)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.token_embedding(tokens[..., : self.depth])

    def prefix(
        self, text: Tensor, text_lengths: Tensor, prompt: Tensor, prompt_lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Embed all that comes before the first frame, and give its lengths."""
        separator = self.separator.expand(len(text), 1, -1)
        return join(
            [
                (self.text_embedding(text), text_lengths),
                (separator, torch.ones_like(text_lengths)),
                (self.embed(prompt) + self.prompt_mark, prompt_lengths),
            ]
        )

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
        inputs = torch.cat([self.start.expand(len(text), 1, -1), self.embed(tokens[:, :-1])], 1)
        if self.pointer is not None:
            mask = length_mask(text_lengths, text.shape[1])
            context = self.pointer.read(self.text_embedding(text), mask)
            inputs = inputs + self.pointer(context, *segment(durations, frames)[:2])
        prefix, prefix_lengths = self.prefix(text, text_lengths, prompt, prompt_lengths)
        sequence, _ = join([(prefix, prefix_lengths), (inputs, tokens_lengths)])
        hidden = window(self.transformer(sequence), prefix_lengths, frames)
        return self.heads(hidden), self.stop_check(hidden)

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
        last = segment(segments, tokens.shape[1])[2]
        stop_loss = binary_cross_entropy_with_logits(stop[mask], last[mask].float())
        return report(loss + stop_loss, stats | {"stop_loss": stop_loss}, int(mask.sum()))
