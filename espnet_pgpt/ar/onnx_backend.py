"""The ONNX Runtime back end, for a CPU: all of a step's layers and heads are one call.

A small model's step is mostly call overhead. A large one's is bound by memory bandwidth, so its
weights and its KV cache can be quantized.
"""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import threadpoolctl
import torch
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


class OnnxBackend(Backend):
    """Each row keeps its own length, so no padding is computed."""

    def __init__(self, model: Exported) -> None:
        self.model = model

    def prefill(self, prefix: Tensor, lengths: Tensor) -> None:
        model, (batch, size, width) = self.model, prefix.shape
        shape = batch, model.heads, capacity(prefix), model.head_size
        self.kv_cache = torch.zeros(len(model.caches), *shape, dtype=model.kv_dtype)
        counts = torch.cat([lengths - 1, lengths.max()[None]]).int()
        self.last, self.longest = counts[:-1], counts[-1]  # each row's position; the most seen
        self.counts = counts.numpy()
        self.input, self.output = (torch.zeros(batch, 1, n) for n in (width, model.output_size))
        for row, length in enumerate(lengths.tolist() if size else ()):
            x = prefix[row : row + 1, :length].detach().contiguous()
            output = torch.empty(1, length, model.output_size)
            self.run(self.bind(x, output, slice(row, row + 1), self.last[row] + 1))
        self.binding = self.bind(self.input, self.output, slice(None), self.longest)

    def step(self, x: Tensor) -> tuple[Tensor, Tensor]:
        if self.counts[-1] == self.kv_cache.shape[-2]:
            self.kv_cache = doubled(self.kv_cache)
            self.binding = self.bind(self.input, self.output, slice(None), self.longest)
        self.counts += 1
        self.input.copy_(x)
        self.run(self.binding)
        output, width = self.output.clone()[:, 0], self.model.width
        return output[:, :width], output[:, width:].unflatten(1, self.model.logits_shape)

    @contextmanager
    def stepping(self) -> Iterator[None]:
        """Leave the cores to ONNX Runtime, with whose threads torch's idle ones would compete.

        OpenMP's limit is this thread's alone. `torch.set_num_threads` would reach new ones too.
        """
        torch.get_num_threads()  # torch sets a thread's count when first asked
        with OPENMP.limit(limits=1):
            yield

    def bind(self, x: Tensor, output: Tensor, rows: slice, longest: Tensor) -> tuple[Any, object]:
        """Return a binding to these tensors, with the tensors, which must outlive it."""
        angles = sinusoids(torch.arange(self.kv_cache.shape[-2]), self.model.head_size)
        cos, sin = (half.contiguous() for half in angles.chunk(2, dim=-1))
        caches = dict(zip(self.model.caches, self.kv_cache[:, rows], strict=True))
        inputs = {"x": x, "cos": cos, "sin": sin, "last": self.last[rows], "longest": longest}
        # A KV cache is its own output, so that a step writes one position and copies none.
        outputs = {self.model.result: output} | {f"new_{k}": v for k, v in caches.items()}
        binding = self.model.session.io_binding()
        for attach, tensors in (
            (binding.bind_input, inputs | caches | self.model.scales),
            (binding.bind_output, outputs),
        ):
            for name, tensor in tensors.items():
                attach(name, "cpu", 0, tensor.numpy().dtype, list(tensor.shape), tensor.data_ptr())
        return binding, (inputs, outputs)

    def run(self, binding: tuple[Any, object]) -> None:
        self.model.session.run_with_iobinding(binding[0])
