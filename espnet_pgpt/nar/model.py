"""The Coupled NAR."""

from typing import Any

import torch
from torch import Tensor, nn

from espnet_pgpt.constants import PROMPT_FRAMES
from espnet_pgpt.layers.codes import nearest
from espnet_pgpt.layers.model import Model, Report, report
from espnet_pgpt.layers.sequences import crop, join, length_mask, window
from espnet_pgpt.layers.streams import SplitHeads, StreamEmbedding, token_loss
from espnet_pgpt.layers.transformer import Transformer


class CoupledBlock(nn.Module):
    """Predicts one layer of all streams from the `known` layers above it.

    Of the prompt it also sees the layer that it predicts.
    """

    def __init__(
        self,
        known: int,
        streams: int,
        codebook_size: int,
        width: int,
        f0: bool,
        transformer: Transformer,
    ) -> None:
        super().__init__()
        self.known = known
        self.embedding = StreamEmbedding(streams, known + 1, codebook_size, width, f0)
        self.prompt_mark = nn.Parameter(0.3 * torch.randn(width))
        self.transformer = transformer
        self.heads = SplitHeads(streams, 1, codebook_size, width)

    def forward(
        self, prompt: Tensor, prompt_lengths: Tensor, tokens: Tensor, tokens_lengths: Tensor
    ) -> Tensor:
        """Return logits `(batch, frames, streams, 1, codebook_size)`."""
        sequence, lengths = join(
            [
                (self.embedding(prompt[..., : self.known + 1]) + self.prompt_mark, prompt_lengths),
                (self.embedding(tokens[..., : self.known]), tokens_lengths),
            ]
        )
        mask = length_mask(lengths, sequence.shape[1]) if len(sequence) > 1 else None
        hidden = self.transformer(sequence, mask)
        return self.heads(window(hidden, prompt_lengths, tokens.shape[1]))


class CoupledNAR(Model):
    """One block for each layer below the top: the paper's blocks I and II. It reads no text."""

    def __init__(
        self,
        streams: int,
        rvq_layers: int,
        codebook_size: int,
        f0: bool = False,
        width: int = 1024,
        layers: int = 3,
        heads: int = 16,
        expansion: int = 4,
        dropout: float = 0.0,
        prompt_frames: int = PROMPT_FRAMES,
    ) -> None:
        super().__init__()
        self.prompt_frames, self.streams = prompt_frames, streams
        self.blocks = nn.ModuleList()
        for known in range(1, rvq_layers):
            transformer = Transformer(width, layers, heads, expansion, dropout, causal=False)
            self.blocks.append(CoupledBlock(known, streams, codebook_size, width, f0, transformer))

    def forward(
        self,
        prompt: Tensor,
        prompt_lengths: Tensor,
        tokens: Tensor,
        tokens_lengths: Tensor,
        **_: Any,
    ) -> Report:
        """Both are `(batch, frames, columns, layers)`, padded with zeros."""
        prompt, prompt_lengths = crop(prompt, prompt_lengths, self.prompt_frames, self.training)
        mask = length_mask(tokens_lengths, tokens.shape[1])
        losses = []
        stats: dict[str, Tensor] = {}
        for layer, block in enumerate(self.blocks, 1):
            logits = block(prompt, prompt_lengths, tokens, tokens_lengths)[mask]
            targets = tokens[mask][:, : self.streams, layer, None]
            loss, figures = token_loss(logits, targets, f"layer{layer + 1}")
            losses.append(loss)
            stats |= figures
        return report(torch.stack(losses).mean(), stats, int(mask.sum()))

    @torch.no_grad()
    def complete(
        self,
        prompt: Tensor,
        prompt_lengths: Tensor,
        tokens: Tensor,
        tokens_lengths: Tensor,
        codes: Tensor | None = None,
    ) -> Tensor:
        """Add the likeliest lower layers to top tokens `(batch, frames, columns, 1)`.

        Given `codes` `(streams, layers, entries, size)`, it adds instead the tokens whose codes
        come nearest to the sum that it expects. Where it is unsure, those add next to nothing.
        """

        def extend(known: Tensor, layer: Tensor) -> Tensor:
            f0 = known[:, :, self.streams :, :1]  # it is the same in each layer
            return torch.cat([known, torch.cat([layer, f0], dim=2)], dim=-1)

        likeliest, expected = tokens, []
        for layer, block in enumerate(self.blocks, 1):
            logits = block(prompt, prompt_lengths, likeliest, tokens_lengths)
            likeliest = extend(likeliest, logits.max(-1).indices)
            if codes is not None:
                probs = logits[..., 0, :].softmax(-1)
                expected.append(torch.einsum("bfse,sed->bfsd", probs, codes[:, layer]))
        if codes is None or not expected:
            return likeliest
        rest, streams = torch.stack(expected).sum(0), torch.arange(len(codes), device=codes.device)
        for book in codes[:, 1:].unbind(1):
            found = nearest(rest.flatten(0, 1), book).view(rest.shape[:3])
            rest = rest - book[streams, found]
            tokens = extend(tokens, found[..., None])
        return tokens
