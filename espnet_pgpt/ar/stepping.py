"""Running a causal transformer one position at a time."""

from collections.abc import Callable

import torch
from torch import Tensor

from espnet_pgpt.layers.sequences import window
from espnet_pgpt.layers.transformer import Transformer

SPARE_POSITIONS = 512
"""A cache has this much room after its prefix, ten seconds. It doubles when it is full."""


def doubled(memory: Tensor) -> Tensor:
    """Double the capacity of a cache `(..., capacity, head size)`."""
    return torch.nn.functional.pad(memory, (0, 0, 0, memory.shape[-2]))


class Steps:
    """Reads a padded `prefix`, and is then called with each next position `(batch, 1, width)`."""

    def __init__(self, transformer: Transformer, prefix: Tensor, lengths: Tensor) -> None:
        self.transformer, (batch, size, _) = transformer, prefix.shape
        self.padding = size - lengths  # it goes first, so that the rows end level
        self.masked = bool(self.padding.any())
        shape = batch, transformer.heads, size + SPARE_POSITIONS, transformer.head_size
        self.memory = transformer.norm.weight.new_zeros(transformer.depth, 2, *shape)
        self.length = size
        if size:
            positions = torch.arange(size, device=prefix.device)
            self.attend(window(prefix, -self.padding, size), positions, size)

    def attend(self, x: Tensor, positions: Tensor, visible: int) -> Tensor:
        """Put `x` at `positions`, where it sees at most the cache's first `visible`."""
        mask = None
        if self.masked:
            keys, queries = torch.arange(visible, device=x.device), positions[:, None]
            real = (keys >= self.padding[:, None, None, None]) | (keys == queries)
            mask = real & (keys <= queries)
        memory = self.memory[..., :visible, :]
        return self.transformer.run(x.to(memory.dtype), positions, mask, memory).to(x.dtype)

    def __call__(self, x: Tensor) -> Tensor:
        if self.length == self.memory.shape[-2]:
            self.memory = doubled(self.memory)
        self.length += 1
        position = torch.full((1,), self.length - 1, device=x.device)
        return self.attend(x, position, self.length)


def record(step: Callable[[], None]) -> Callable[[], None]:
    """Return a CUDA graph's replay of `step`, which first runs once, as its libraries need."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        step()
    return graph.replay


class GraphedSteps(Steps):
    """Each step is one replay of a CUDA graph, whose shapes are fixed: it sees the whole cache."""

    def __init__(self, transformer: Transformer, prefix: Tensor, lengths: Tensor) -> None:
        super().__init__(transformer, prefix, lengths)
        self.masked, self.position = True, lengths.new_zeros(1)
        self.input, self.output = prefix.new_zeros(2, len(prefix), 1, prefix.shape[2])
        self.replay: Callable[[], None] | None = None

    def step(self) -> None:
        self.output.copy_(self.attend(self.input, self.position, self.memory.shape[-2]))

    def __call__(self, x: Tensor) -> Tensor:
        if self.length == self.memory.shape[-2]:
            self.memory, self.replay = doubled(self.memory), None
        self.input.copy_(x)
        self.position.fill_(self.length)
        self.length += 1
        with torch.cuda.device_of(x):
            self.replay = self.replay or record(self.step)
            self.replay()
        return self.output.clone()
