"""The ONNX Runtime back end, for a CPU: all of a step's layers and heads are one call.

A small model's step is mostly call overhead. A large one's is bound by memory bandwidth, so its
weights and its KV cache can be quantized.
"""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import threadpoolctl
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from espnet_pgpt.ar.backends import Backend, capacity, doubled
from espnet_pgpt.ar.kv_scales import Probe
from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.ar.onnx_graph import Graph
from espnet_pgpt.layers.sequences import sinusoids
from espnet_pgpt.utils.memory import release_memory
from espnet_pgpt.utils.weights import Read, in_memory

OPENMP = threadpoolctl.ThreadpoolController().select(user_api="openmp")


def export(model: ParallelAR, bits: int | None, read: Read = in_memory) -> None:
    """Move a trained AR's transformer into ONNX Runtime. From then on the AR can only decode.

    `bits` is as for `Graph`. None keeps float32.
    """
    model.exported = Exported(model, bits, read)
    del model.transformer


class Exported(nn.Module):
    """The session that all batches share. Its output is the hidden state, and then the logits.

    It reads and frees the transformer's layers one by one, so only one is ever held in float32.
    """

    def __init__(self, model: ParallelAR, bits: int | None, read: Read) -> None:
        super().__init__()
        config, transformer = model.config, model.transformer
        self.width, self.heads, self.head_size = config.width, config.heads, transformer.head_size
        self.logits_shape = config.streams, model.depth, config.codebook_size
        self.output_size = config.width + math.prod(self.logits_shape)
        layers, transformer.layers = transformer.layers, nn.ModuleList()
        read(model)
        graph, x, added = Graph(bits), "x", None
        probe, scales = Probe(model) if bits else None, list[Tensor]()
        while layers:
            read(layer := layers.pop(0))
            x, added = graph.layer(x, added, layer)
            scales += probe.scales(layer) if probe else ()
            del layer
            release_memory()
        hidden = graph.norm(x, added, transformer.norm)[1]
        self.result = graph.heads(hidden, list(model.heads.heads))
        self.caches, self.kv_dtype = graph.caches, torch.int8 if bits else torch.float32
        self.is_quantized = bool(bits)
        self.scales = {f"{name}_scales": s for name, s in zip(self.caches, scales, strict=False)}
        self.session = graph.open(self.result)
        # The session has its own copy of the weights. A digest stands for them in the state.
        self.nbytes, digest = sum(w.nbytes for w in graph.weights.values()), hashlib.sha256()
        for weight in graph.weights.values():
            digest.update(weight.numpy().data)
        self.digest = nn.Buffer(torch.tensor(list(digest.digest())))
        graph.weights.clear()
        release_memory()

    def new_backend(self) -> Backend:
        return OnnxBackend(self)


class Binding(NamedTuple):
    """The session's view of some tensors, with the tensors, which must outlive it."""

    io: Any
    input: NDArray  # (batch, positions, width)
    output: NDArray  # a row for each position of each
    held: dict[str, Tensor]


class OnnxBackend(Backend):
    """Each row keeps its own length, so no padding is computed."""

    def __init__(self, model: Exported) -> None:
        self.model = model

    def prefill(self, prefix: Tensor, lengths: Tensor) -> None:
        model, (batch, size, _) = self.model, prefix.shape
        shape = batch, model.heads, capacity(prefix), model.head_size
        self.kv_cache = torch.zeros(len(model.caches), *shape, dtype=model.kv_dtype)
        counts = torch.cat([lengths - 1, lengths.max()[None]]).int()
        self.last, self.longest = counts[:-1], counts[-1]  # each row's position; the most seen
        self.counts = counts.numpy()
        self.reserve(0)
        for row, length in enumerate(lengths.tolist() if size else ()):
            x = prefix[row : row + 1, :length].detach().contiguous()
            binding = self.bind(x, slice(row, row + 1), self.last[row] + 1)
            model.session.run_with_iobinding(binding.io)

    def reserve(self, positions: int) -> None:
        """Make room for so many more, and forget the bindings to the old KV cache."""
        while self.counts[-1] + positions > self.kv_cache.shape[-2]:
            self.kv_cache = doubled(self.kv_cache)
        self.capacity = self.kv_cache.shape[-2]
        angles = sinusoids(torch.arange(self.capacity), self.model.head_size)
        self.cos, self.sin = (half.contiguous() for half in angles.chunk(2, dim=-1))
        self.bindings: dict[int, Binding] = {}

    def step(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.draft(x)

    def draft(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """As `step`, but a batch of one may bring several positions, and gets a row for each."""
        output, width = torch.from_numpy(self.run(x.detach().numpy()).copy()), self.model.width
        return output[:, :width], output[:, width:].view(-1, *self.model.logits_shape)

    def logits(self, x: NDArray) -> NDArray:
        """As `step` for `(batch, width)`, with no torch call. The next step overwrites them."""
        return self.run(x[:, None])[:, self.model.width :].reshape(-1, *self.model.logits_shape)

    def run(self, x: NDArray) -> NDArray:
        size = x.shape[1]
        if self.counts[-1] + size > self.capacity:
            self.reserve(size)
        if size not in self.bindings:
            self.bindings[size] = self.bind(torch.empty(x.shape), slice(None), self.longest)
        binding = self.bindings[size]
        self.counts += size
        binding.input[:] = x
        self.model.session.run_with_iobinding(binding.io)
        return binding.output

    def rewind(self, positions: int) -> None:
        """Take back the last so many of a `draft`."""
        self.counts -= positions

    @contextmanager
    def stepping(self) -> Iterator[None]:
        """Leave the cores to ONNX Runtime, with whose threads torch's idle ones would compete.

        OpenMP's limit is this thread's alone. `torch.set_num_threads` would reach new ones too.
        """
        torch.get_num_threads()  # torch sets a thread's count when first asked
        with OPENMP.limit(limits=1):
            yield

    def bind(self, x: Tensor, rows: slice, longest: Tensor) -> Binding:
        output = torch.empty(*x.shape[:2], self.model.output_size)
        caches = dict(zip(self.model.caches, self.kv_cache[:, rows], strict=True))
        inputs = {"x": x, "cos": self.cos, "sin": self.sin}
        inputs |= {"last": self.last[rows], "longest": longest}
        # A KV cache is its own output, so that a step writes one position and copies none.
        outputs = {self.model.result: output} | {f"new_{k}": v for k, v in caches.items()}
        io = self.model.session.io_binding()
        for attach, tensors in (
            (io.bind_input, inputs | caches | self.model.scales),
            (io.bind_output, outputs),
        ):
            for name, tensor in tensors.items():
                attach(name, "cpu", 0, tensor.numpy().dtype, list(tensor.shape), tensor.data_ptr())
        return Binding(io, x.numpy(), output.flatten(0, 1).numpy(), inputs | caches)
