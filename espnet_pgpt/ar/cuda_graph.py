"""The AR's back end on a GPU: a step's layers and heads are one replay of a CUDA graph."""

import logging
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import pad

from espnet_pgpt.ar.backends import TorchBackend, doubled
from espnet_pgpt.layers.transformer import Transformer

CHECKED_STEPS = 3
"""A graph's first replays are compared with the plain step. One would not show a stuck input."""

CAPACITY_STEP = 256
"""A KV cache's capacity is a multiple of this, so that texts of like length share a graph."""

IDLE_BYTES = 2**30
"""The most that a model keeps in the KV caches of graphs which no batch is using."""

LOCK = threading.Lock()
"""A process can capture only one graph at a time."""


@dataclass(eq=False)
class Graph:
    """It reads and writes the same tensors at every replay, so it serves one batch at a time."""

    key: object
    kv_cache: Tensor
    padding: Tensor
    position: Tensor
    x: Tensor
    outputs: tuple[Tensor, ...] = ()
    replay: Callable[[], None] | None = None
    checked: int = 0


@dataclass
class Pool:
    """A model's graphs that wait for their next batch, the longest idle first."""

    idle: list[Graph] = field(default_factory=list)
    failed: bool = False

    def take(self, key: object) -> Graph | None:
        with LOCK:
            if found := next((graph for graph in self.idle if graph.key == key), None):
                self.idle.remove(found)
            while sum(graph.kv_cache.nbytes for graph in self.idle) > IDLE_BYTES:
                del self.idle[0]
            return found


POOLS = weakref.WeakKeyDictionary[Transformer, Pool]()


def capture(work: Callable[[], None]) -> Callable[[], None]:
    """Return a CUDA graph's replay of `work`, which first runs once, as its libraries need."""
    with LOCK:
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            work()
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            work()
    return graph.replay


class CudaGraphBackend(TorchBackend):
    """Borrows a graph while it lives. A graph's shapes are static, so it sees the whole cache.

    If a capture fails or its first results are wrong, the model keeps to the plain step.
    """

    def prefill(self, prefix: Tensor, lengths: Tensor) -> None:
        super().prefill(prefix, lengths)
        self.kv_cache = pad(self.kv_cache, (0, 0, 0, -self.kv_cache.shape[-2] % CAPACITY_STEP))
        self.masked, self.pool = True, POOLS.setdefault(self.transformer, Pool())
        self.graph: Graph | None = None
        self.give_back: Callable[[], object] = lambda: None

    @torch.inference_mode()
    def step(self, x: Tensor) -> tuple[Tensor, Tensor]:
        if self.pool.failed:
            return super().step(x)
        if self.length + x.shape[1] > self.kv_cache.shape[-2]:
            self.kv_cache, self.graph = doubled(self.kv_cache), None
        self.graph = graph = self.graph or self.borrow(x)
        if graph.checked >= CHECKED_STEPS:
            return self.replayed_step(graph, x)
        with torch.autocast(x.device.type, enabled=False):  # its copies of the weights do not last
            return self.checked_step(graph, x)

    def borrow(self, x: Tensor) -> Graph:
        """Move the batch into an idle graph of its shape, or into a new one."""
        weights = [*self.transformer.parameters(), *self.heads.parameters()]
        key = self.kv_cache.shape, x.shape, x.dtype, [weight.data_ptr() for weight in weights]
        if graph := self.pool.take(key):
            graph.kv_cache.copy_(self.kv_cache)
            graph.padding.copy_(self.padding)
        else:
            padding = self.padding.clone()
            graph = Graph(key, self.kv_cache, padding, padding.new_zeros(x.shape[1]), x.clone())
        self.kv_cache, self.padding = graph.kv_cache, graph.padding
        self.give_back()  # the graph that it has outgrown
        self.give_back = weakref.finalize(self, self.pool.idle.append, graph)
        return graph

    def checked_step(self, graph: Graph, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return the plain step's result, which it computes in a copy of the KV cache."""
        self.kv_cache = graph.kv_cache.clone()
        hidden, logits = super().step(x)
        plain, self.kv_cache, length = self.kv_cache, graph.kv_cache, self.length
        self.length -= x.shape[1]
        try:
            error = float((self.replayed_step(graph, x)[1] - logits).norm() / logits.norm())
            close = error < (0.05 if plain.element_size() == 2 else 0.005)
            fault = None if close else f"it is {error:.1%} off the plain step"
        except RuntimeError as failure:
            fault = str(failure)
        if fault:
            logging.getLogger(__name__).warning("The AR goes on without its CUDA graph: %s", fault)
            self.kv_cache, self.length, self.pool.failed = plain, length, True
        graph.checked += 1
        return hidden, logits

    def replayed_step(self, graph: Graph, x: Tensor) -> tuple[Tensor, Tensor]:
        def work() -> None:
            hidden = self.attend(graph.x, graph.position, graph.kv_cache.shape[-2])
            graph.outputs = hidden, self.heads(hidden)

        graph.x.copy_(x)
        start, self.length = self.length, self.length + x.shape[1]
        torch.arange(start, self.length, out=graph.position)
        with torch.cuda.device_of(x):
            graph.replay = graph.replay or capture(work)
            graph.replay()
        hidden, logits = graph.outputs
        return hidden.clone(), logits.clone()
