"""What runs the AR's layers and heads while it decodes: the interface, torch, and a CUDA graph."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.layers.sequences import window
from espnet_pgpt.layers.streams import SplitHeads
from espnet_pgpt.layers.transformer import Transformer

SPARE_POSITIONS = 512
"""A KV cache has this much room after its prefix, ten seconds. It doubles when it is full."""

CHECKED_STEPS = 3
"""A model's first replays are compared with the plain step. One would not show a stuck input."""

AGREED = WeakKeyDictionary[Transformer, int]()
"""How many replays have agreed for each model, or -1 once one has not."""


class Backend(ABC):
    """Decodes one batch, and holds its KV cache."""

    @abstractmethod
    def prefill(self, prefix: Tensor, lengths: Tensor) -> None:
        """Start the KV cache with a padded prefix `(batch, positions, width)`. It may be empty."""

    @abstractmethod
    def step(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Append one position `(batch, 1, width)`.

        Return its hidden state `(batch, width)`, and logits `(batch, columns, layers, entries)`.
        """

    def stepping(self) -> AbstractContextManager[None]:
        """Return the context in which the loop over steps runs fastest."""
        return nullcontext()


def new_backend(model: ParallelAR) -> Backend:
    """Return ONNX Runtime's if the model was exported to it, and else the best for its device."""
    if model.exported is not None:
        return model.exported.new_backend()
    kind = CudaGraphBackend if model.start.is_cuda else TorchBackend
    return kind(model.transformer, model.heads)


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
        if self.length == self.kv_cache.shape[-2]:
            self.kv_cache = doubled(self.kv_cache)
        self.length += 1
        position = torch.full((1,), self.length - 1, device=x.device)
        hidden = self.attend(x, position, self.length)[:, 0]
        return hidden, self.heads(hidden)

    def attend(self, x: Tensor, positions: Tensor, visible: int) -> Tensor:
        """Put `x` at `positions`, where it sees at most the KV cache's first `visible`."""
        mask = None
        if self.masked:
            keys, queries = torch.arange(visible, device=x.device), positions[:, None]
            real = (keys >= self.padding[:, None, None, None]) | (keys == queries)
            mask = real & (keys <= queries)
        kv_cache = self.kv_cache[..., :visible, :]
        return self.transformer.run(x.to(kv_cache.dtype), positions, mask, kv_cache).to(x.dtype)


def capture(work: Callable[[], None]) -> Callable[[], None]:
    """Return a CUDA graph's replay of `work`, which first runs once, as its libraries need."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        work()
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        work()
    return graph.replay


class CudaGraphBackend(TorchBackend):
    """A step's layers are one replay. A graph's shapes are static, so it sees the whole cache.

    If the capture fails or its first results are wrong, the model keeps to the plain step.
    """

    def prefill(self, prefix: Tensor, lengths: Tensor) -> None:
        super().prefill(prefix, lengths)
        self.masked, self.position = True, lengths.new_zeros(1)
        self.input, self.output = prefix.new_zeros(2, len(prefix), 1, prefix.shape[2])
        self.replay: Callable[[], None] | None = None

    def step(self, x: Tensor) -> tuple[Tensor, Tensor]:
        if self.length == self.kv_cache.shape[-2]:
            self.kv_cache, self.replay = doubled(self.kv_cache), None
        if (agreed := AGREED.get(self.transformer, 0)) < 0:
            return super().step(x)
        return self.replayed_step(x) if agreed >= CHECKED_STEPS else self.checked_step(x)

    def checked_step(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return the plain step's result, which it computes in a copy of the KV cache."""
        shared, self.kv_cache = self.kv_cache, self.kv_cache.clone()
        hidden, logits = super().step(x)
        plain, self.kv_cache, length = self.kv_cache, shared, self.length
        self.length -= 1
        try:
            error = float((self.replayed_step(x)[0] - hidden).norm() / hidden.norm())
            close = error < (0.05 if plain.element_size() == 2 else 0.005)
            fault = None if close else f"it is {error:.1%} off the plain step"
        except RuntimeError as failure:
            fault = str(failure)
        if fault:
            logging.getLogger(__name__).warning("The AR goes on without its CUDA graph: %s", fault)
            self.kv_cache, self.length = plain, length
        AGREED[self.transformer] = -1 if fault else AGREED.get(self.transformer, 0) + 1
        return hidden, logits

    def replayed_step(self, x: Tensor) -> tuple[Tensor, Tensor]:
        self.input.copy_(x)
        self.position.fill_(self.length)
        self.length += 1
        with torch.cuda.device_of(x):
            self.replay = self.replay or capture(self.run_layers)
            self.replay()
        hidden = self.output.clone()[:, 0]
        return hidden, self.heads(hidden)

    def run_layers(self) -> None:
        self.output.copy_(self.attend(self.input, self.position, self.kv_cache.shape[-2]))
