"""Two losses that make the first stream's tokens stand for sounds."""

from contextlib import suppress

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torchaudio.functional import create_dct

from espnet_pgpt.align.hmm import Aligner, Chain
from espnet_pgpt.errors import InputError
from espnet_pgpt.layers.sequences import centred, masked_mean
from espnet_pgpt.tokenizer.standardizer import Standardizer
from espnet_pgpt.utils.ranks import sum_over_ranks

CEPSTRA = 14
"""So few that they hold the formants and not the pitch."""

FLAT_STEPS, LISTENING_STEPS = 60, 240
"""Alignments are even at first, and teach nothing until they have had time to settle."""

MEMORY = 0.93
"""The share of the aligner's counts that outlasts a step."""


class PhoneticLosses(nn.Module):
    """Asks each frame for its spectral envelope, less the utterance's mean, and for its symbol.

    A wav2vec 2.0 that was fine-tuned for recognition groups sounds by their spelling, and is
    loose about their times. The envelope ties tokens to the time, and the symbol parts the
    vowels. Symbols come from an aligner that follows the tokens as they change.
    """

    def __init__(
        self, width: int, symbols: int, codebook_size: int, n_mels: int, steps_per_frame: int
    ) -> None:
        super().__init__()
        self.aligner = Aligner(symbols, codebook_size)
        self.counts = nn.Buffer(torch.zeros(self.aligner.counts.shape))
        self.dct = nn.Buffer(create_dct(CEPSTRA, n_mels, "ortho"), persistent=False)
        self.standardizer = Standardizer(steps_per_frame * CEPSTRA)
        self.envelope = nn.Linear(width, steps_per_frame * CEPSTRA)
        self.state = nn.Linear(width, self.counts.shape[1])

    def align(self, texts: list[Tensor], tokens: Tensor, mask: Tensor, step: int) -> Tensor:
        """Return each frame's state `(batch, frames)`, or -1, and count in those of all ranks."""
        self.aligner.set_counts(self.counts.cpu().numpy())
        heard, states = tokens.cpu().numpy(), np.full(tokens.shape, -1)
        for row, (text, frames) in enumerate(zip(texts, mask.sum(1).tolist(), strict=True)):
            with suppress(InputError):  # the alignment stage lists such utterances
                chain, own = Chain(text.numpy(), frames), heard[row, :frames]
                flat = step < FLAT_STEPS
                path = chain.flat_path(frames) if flat else self.aligner.path(chain, own)
                states[row, :frames] = chain.states[path]
        counts = np.zeros_like(self.aligner.counts)
        np.add.at(counts, (heard[states >= 0], states[states >= 0]), 1)
        self.counts.mul_(MEMORY).add_(sum_over_ranks(self.counts.new_tensor(counts)))
        return tokens.new_tensor(states)

    def forward(
        self,
        frames: Tensor,
        tokens: Tensor,
        mel: Tensor,
        mask: Tensor,
        texts: list[Tensor],
        step: int,
    ) -> dict[str, Tensor]:
        """Take whole utterances: the stream's decoded frames, its top tokens, the stacked mel.

        `texts` are on the CPU, where the aligner runs.
        """
        cepstra = centred((mel.unflatten(-1, (-1, len(self.dct))) @ self.dct).flatten(2), mask)
        self.standardizer.observe(cepstra[mask])
        error = self.envelope(frames) - self.standardizer(cepstra)
        losses = {"envelope": masked_mean(error.square(), mask)}
        states = self.align(texts, tokens, mask, step)
        if step >= LISTENING_STEPS:
            logits = self.state(frames).flatten(0, 1)
            total = cross_entropy(logits, states.flatten(), ignore_index=-1, reduction="sum")
            losses["symbol"] = total / (states >= 0).sum().clamp(min=1)
        return losses
