"""The ONNX Runtime back end, for a CPU: all of a step's layers and heads are one call.

A small model's step is mostly call overhead. A large one's is bound by memory bandwidth, so its
weights can be quantized.
"""

import copy
import functools
import hashlib
import math
import weakref
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from espnet_pgpt.ar.backends import Backend, capacity, doubled
from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.ar.onnx_graph import Graph
from espnet_pgpt.layers.sequences import sinusoids
from espnet_pgpt.layers.streams import SplitHeads
from espnet_pgpt.layers.transformer import Layer, Transformer
from espnet_pgpt.utils.memory import release_memory
from espnet_pgpt.utils.threads import one_core
from espnet_pgpt.utils.weights import Read, in_memory

KNOWN = (
    Transformer,
    Layer,
    SplitHeads,
    nn.ModuleList,
    nn.Sequential,
    nn.Linear,
    nn.LayerNorm,
    nn.GELU,
    nn.Dropout,
)
TRIAL_POSITIONS = 160
KEPT_VOICES = 4


@torch.no_grad()
def can_export(model: ParallelAR, read: Read = in_memory) -> bool:
    """Tell whether the graph would compute what the model's torch code does.

    Its modules must be the ones that `Graph` writes. As their code may have been edited, the
    first layer and the heads also run both ways.
    """
    transformer, modules = model.transformer, [*model.transformer.modules(), *model.heads.modules()]
    altered = (m._forward_hooks or m._forward_pre_hooks or "forward" in vars(m) for m in modules)
    if any(type(module) not in KNOWN for module in modules) or any(altered):
        return False
    if transformer.head_size % 16:  # ONNX Runtime's rule
        return False
    first = copy.copy(transformer)
    first._modules = transformer._modules | {"layers": transformer.layers[:1]}
    read(first)
    read(model.heads)
    x = torch.randn(1, TRIAL_POSITIONS, model.config.width, generator=torch.Generator())
    hidden = first(x)[:, -1]
    expected = torch.cat([hidden, model.heads(hidden).flatten(1)], dim=1)
    backend = Exported(model, first, None, in_memory).new_backend()
    backend.prefill(x[:, :-1], torch.tensor([TRIAL_POSITIONS - 1]))
    found = torch.cat([part.flatten(1) for part in backend.step(x[:, -1:])], dim=1)
    return bool((found - expected).norm() < 1e-4 * expected.norm())


def export(model: ParallelAR, bits: int | None, read: Read = in_memory) -> None:
    """Move a trained AR's transformer into ONNX Runtime. From then on the AR can only decode.

    `bits` is as for `Graph`. None keeps float32.
    """
    transformer = model.transformer
    layers, transformer.layers = transformer.layers, nn.ModuleList()
    read(model)
    transformer.layers = layers
    model.exported = Exported(model, transformer, bits, read)
    del model.transformer


class Exported(nn.Module):
    """The session that all batches share. Its output is the hidden state, and then the logits.

    It reads and frees the transformer's layers one by one, so only one is ever held in float32.
    """

    def __init__(
        self, model: ParallelAR, transformer: Transformer, bits: int | None, read: Read
    ) -> None:
        super().__init__()
        config, layers = model.config, transformer.layers
        self.width, self.heads, self.head_size = config.width, config.heads, transformer.head_size
        self.logits_shape = len(model.dropouts), model.depth, config.codebook_size
        self.output_size = config.width + math.prod(self.logits_shape)
        graph, x, added = Graph(bits), "x", None
        while layers:
            read(layer := layers.pop(0))
            x, added = graph.layer(x, added, layer)
            del layer
            release_memory()
        hidden = graph.norm(x, added, transformer.norm)[1]
        self.result, self.caches = graph.heads(hidden, model.heads), graph.caches
        self.session = graph.open(self.result)
        # The session has its own copy of the weights. A digest stands for them in the state.
        self.nbytes, digest = sum(w.nbytes for w in graph.weights.values()), hashlib.sha256()
        for weight in graph.weights.values():
            digest.update(weight.numpy().data)
        self.digest = nn.Buffer(torch.tensor(list(digest.digest())))
        graph.weights.clear()
        release_memory()
        own: Any = weakref.proxy(self)  # so that no cycle keeps the session alive
        self.read_prompt = functools.lru_cache(KEPT_VOICES)(functools.partial(read_prompt, own))

    def new_backend(self) -> Backend:
        return OnnxBackend(self)


def read_prompt(model: Exported, embedded: bytes) -> Tensor:
    """Return the keys and values of a prompt that begins its sequence."""
    x = torch.frombuffer(bytearray(embedded), dtype=torch.float32).view(1, -1, model.width)
    backend = OnnxBackend(model)
    backend.prefill(x, torch.tensor([x.shape[1]]))
    return backend.kv_cache[..., : x.shape[1], :].clone()


class Binding(NamedTuple):
    """The session's view of some tensors, with the tensors, which must outlive it."""

    io: Any
    held: dict[str, Tensor]


class OnnxBackend(Backend):
    """Each row keeps its own length, so no padding is computed."""

    def __init__(self, model: Exported) -> None:
        self.model = model

    def prefill(self, prefix: Tensor, lengths: Tensor) -> None:
        self.prefill_voices(prefix, lengths, torch.zeros_like(lengths))

    def prefill_voices(self, prefix: Tensor, lengths: Tensor, prompt_lengths: Tensor) -> None:
        model, prefix = self.model, prefix.detach().contiguous()
        shape = len(model.caches), len(prefix), model.heads, capacity(prefix), model.head_size
        self.kv_cache = torch.empty(shape)  # nothing past a row's length is read
        self.counts = torch.stack([lengths - 1, lengths]).int()
        self.last, self.seen = self.counts
        self.rotate()
        for row, (start, end) in enumerate(torch.stack([prompt_lengths, lengths], 1).tolist()):
            own = slice(row, row + 1)
            if start:
                prompt = prefix[row, :start].numpy().tobytes()
                self.kv_cache[:, own, :, :start] = model.read_prompt(prompt)
            if end:
                output = torch.empty(1, end - start, model.output_size)
                binding = self.bind(prefix[own, start:end], output, own)
                model.session.run_with_iobinding(binding.io)

    def rotate(self) -> None:
        """Give each position of a new KV cache its angles, and forget the bindings to the old."""
        angles = sinusoids(torch.arange(self.kv_cache.shape[-2]), self.model.head_size)
        self.cos, self.sin = (half.contiguous() for half in angles.chunk(2, dim=-1))
        self.bindings: list[Binding] = []

    def step(self, x: Tensor) -> tuple[Tensor, Tensor]:
        model, (batch, frames, _), counts = self.model, x.shape, self.counts.numpy()
        counts += frames
        if counts.max() > len(self.cos):
            self.kv_cache = doubled(self.kv_cache)
            self.rotate()
        if not self.bindings or x.shape != self.x.shape:
            self.x: Tensor = torch.empty(x.shape)
            self.output = torch.empty(batch, frames, model.output_size)
            size = 1 if frames > 1 else batch  # its attention takes many frames or many rows
            parts = (slice(row, row + size) for row in range(0, batch, size))
            self.bindings = [self.bind(self.x[own], self.output[own], own) for own in parts]
        self.x.copy_(x)
        for binding in self.bindings:
            model.session.run_with_iobinding(binding.io)
        output = self.output.numpy().copy()
        logits = output[..., model.width :].reshape(batch, frames, *model.logits_shape)
        return torch.from_numpy(output[..., : model.width]), torch.from_numpy(logits)

    def stepping(self) -> AbstractContextManager[None]:
        """Leave the cores to ONNX Runtime, with whose threads torch's idle ones would compete."""
        return one_core()

    def bind(self, x: Tensor, output: Tensor, rows: slice) -> Binding:
        """`x` and `output` hold only those `rows`."""
        caches = dict(zip(self.model.caches, self.kv_cache[:, rows], strict=True))
        inputs = {"x": x, "cos": self.cos, "sin": self.sin, "last": self.last[rows]}
        inputs["longest"] = self.seen[rows][int(self.seen[rows].argmax())]
        # A KV cache is its own output, so that a step copies none of it.
        outputs = {self.model.result: output} | {f"new_{k}": v for k, v in caches.items()}
        io = self.model.session.io_binding()
        for attach, tensors in (
            (io.bind_input, inputs | caches),
            (io.bind_output, outputs),
        ):
            for name, tensor in tensors.items():
                attach(name, "cpu", 0, tensor.numpy().dtype, list(tensor.shape), tensor.data_ptr())
        return Binding(io, inputs | caches | outputs)
