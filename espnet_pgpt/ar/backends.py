"""What runs the AR's layers and heads while it decodes: the interface, and torch."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.layers.sequences import window
from espnet_pgpt.layers.streams import SplitHeads
from espnet_pgpt.layers.transformer import Transformer

SPARE_POSITIONS = 512
"""A KV cache has this much room after its prefix, ten seconds. It doubles when it is full."""


class Backend(ABC):
    """Decodes one batch, and holds its KV cache."""

    @abstractmethod
    def prefill(self, prefix: Tensor, lengths: Tensor) -> None:
        """Start the KV cache with a padded prefix `(batch, positions, width)`. It may be empty."""

    def prefill_voices(self, prefix: Tensor, lengths: Tensor, prompt_lengths: Tensor) -> None:
        """As `prefill`, for rows that begin with a prompt, whose keys and values may be kept."""
        self.prefill(prefix, lengths)

    @abstractmethod
    def step(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Append `(batch, frames, width)`.

        Return their hidden states, and logits `(batch, frames, columns, layers, entries)`.
        """

    def stepping(self) -> AbstractContextManager[None]:
        """Return the context in which the loop over steps runs fastest."""
        return nullcontext()


def new_backend(model: ParallelAR) -> Backend:
    """Return ONNX Runtime's if the model was exported to it, and else the best for its device."""
    if model.exported is not None:
        return model.exported.new_backend()
    if not model.start.is_cuda:
        return TorchBackend(model.transformer, model.heads)
    from espnet_pgpt.ar.cuda_graph import CudaGraphBackend  # which builds on this module

    return CudaGraphBackend(model.transformer, model.heads)


def capacity(prefix: Tensor) -> int:
    """Return how many positions a new KV cache has."""
    return prefix.shape[1] + SPARE_POSITIONS


def doubled(kv_cache: Tensor) -> Tensor:
    """Double the capacity of `(..., capacity, head size)`."""
    return torch.nn.functional.pad(kv_cache, (0, 0, 0, kv_cache.shape[-2]))


class TorchBackend(Backend):
    """Eager torch, on any device. Prefixes are padded on the left, so that the rows end level."""

    def __init__(self, transformer: Transformer, heads: SplitHeads) -> None:
        self.transformer, self.heads = transformer, heads

    def prefill(self, prefix: Tensor, lengths: Tensor) -> None:
        batch, size, _ = prefix.shape
        self.length, self.padding = size, size - lengths
        self.masked = bool(self.padding.any())
        self.kv_cache = self.transformer.new_kv_cache(batch, capacity(prefix))
        if size:
            positions = torch.arange(size, device=prefix.device)
            self.attend(window(prefix, -self.padding, size), positions, size)

    def step(self, x: Tensor) -> tuple[Tensor, Tensor]:
        start, self.length = self.length, self.length + x.shape[1]
        if self.length > self.kv_cache.shape[-2]:
            self.kv_cache = doubled(self.kv_cache)
        hidden = self.attend(x, torch.arange(start, self.length, device=x.device), self.length)
        return hidden, self.heads(hidden)

    def attend(self, x: Tensor, positions: Tensor, visible: int) -> Tensor:
        """Put `x` at `positions`, where it sees at most the KV cache's first `visible`."""
        mask = None
        if self.masked or 1 < len(positions) < visible:
            keys, queries = torch.arange(visible, device=x.device), positions[:, None]
            real = (keys >= self.padding[:, None, None, None]) | (keys == queries)
            mask = real & (keys <= queries)
        kv_cache = self.kv_cache[..., :visible, :]
        return self.transformer.run(x.to(kv_cache.dtype), positions, mask, kv_cache).to(x.dtype)
