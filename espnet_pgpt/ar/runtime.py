"""A causal transformer stepped by ONNX Runtime, in which all layers are one call.

A small model's step is mostly the cost of calls. A large one's takes as long as reading its weights
does, so those can be cut to 8 bits.
"""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn
from torch.nn.functional import pad

from espnet_pgpt.ar import stepping
from espnet_pgpt.layers.sequences import sinusoids
from espnet_pgpt.layers.transformer import Transformer
from espnet_pgpt.utils.memory import release_memory

BLOCK = 256
"""So many weights share a scale, and so do as many of a row's activations."""

CONTRIB = "com.microsoft"
TYPES = {torch.float32: TensorProto.FLOAT, torch.uint8: TensorProto.UINT8}


def quantize(weight: Tensor) -> tuple[Tensor, Tensor]:
    """`(rows, columns)` to bytes `(rows, blocks, BLOCK)` around 128, and each block's scale."""
    blocks = pad(weight, (0, -weight.shape[1] % BLOCK)).unflatten(1, (-1, BLOCK))
    scales = (blocks.abs().amax(-1) / 127).clamp(min=1e-12)
    return (blocks / scales[..., None]).round_().add_(128).to(torch.uint8), scales


class Graph:
    """Writes `Transformer.run` as ONNX nodes. Values go by their names."""

    def __init__(self, int8: bool) -> None:
        self.int8 = int8
        self.nodes: list[Any] = []
        self.weights: dict[str, Tensor] = {}

    def add(self, kind: str, *inputs: str | Tensor, also: tuple[str, ...] = (), **rest: Any) -> str:
        result, names = f"node{len(self.nodes)}", []
        for place, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{result}_{place}")
            if isinstance(value, Tensor):
                self.weights[names[-1]] = value.detach().contiguous()
        self.nodes.append(helper.make_node(kind, names, [result, *also], **rest))
        return result

    def norm(self, x: str, added: str | None, module: Any) -> tuple[str, str]:
        """Return the residual stream with what is `added` to it, and that normalized."""
        affine, total = (module.weight, module.bias), f"sum{len(self.nodes)}"
        if added is None:
            return x, self.add("LayerNormalization", x, *affine, epsilon=module.eps)
        options = {"also": ("", "", total), "epsilon": module.eps, "domain": CONTRIB}
        return total, self.add("SkipLayerNormalization", x, added, *affine, **options)

    def exact(self, x: str, module: Any) -> str:
        return self.add("Add", self.add("MatMul", x, module.weight.T), module.bias)

    def linear(self, x: str, module: Any) -> str:
        if not self.int8:
            return self.exact(x, module)
        sizes = {"K": module.in_features, "N": module.out_features, "block_size": BLOCK}
        inputs = x, *quantize(module.weight.detach()), "", "", module.bias
        return self.add("MatMulNBits", *inputs, bits=8, accuracy_level=4, domain=CONTRIB, **sizes)

    def layer(self, x: str, added: str | None, layer: Any, number: int) -> tuple[str, str]:
        """Take and return the residual stream, and what is yet to be added to it."""
        x, normal = self.norm(x, added, layer.attention_norm)
        qkv = self.linear(normal, layer.qkv)
        cache = f"keys{number}", f"values{number}"
        attended = self.add(
            "GroupQueryAttention",
            *(qkv, "", "", *cache, "last", "longest", "cos", "sin"),
            also=tuple(f"new_{name}" for name in cache),
            num_heads=layer.heads,
            kv_num_heads=layer.heads,
            do_rotary=1,
            domain=CONTRIB,
        )
        x, normal = self.norm(x, self.linear(attended, layer.output), layer.mlp[0])
        return x, self.linear(self.add("Gelu", self.linear(normal, layer.mlp[1])), layer.mlp[3])

    def heads(self, hidden: str, heads: Sequence[Any]) -> str:
        """Follow `hidden` with each head's logits for its share of it, always in float32."""
        parts = [f"part{number}" for number in range(len(heads))]
        self.nodes.append(
            helper.make_node("Split", [hidden], parts, axis=-1, num_outputs=len(parts))
        )
        return self.add("Concat", hidden, *map(self.exact, parts, heads), axis=-1)

    def open(self, result: str, caches: list[str]) -> onnxruntime.InferenceSession:
        """The weights go to the session from where they lie, and not through the model's file."""

        def values(names: list[str], kind: int = TensorProto.FLOAT) -> list[Any]:
            return [helper.make_tensor_value_info(name, kind, None) for name in names]

        place = [{"key": "location", "value": "memory"}]
        stubs = [
            TensorProto(
                name=name,
                data_type=TYPES[w.dtype],
                dims=w.shape,
                external_data=place,
                data_location=TensorProto.EXTERNAL,
            )
            for name, w in self.weights.items()
        ]
        inputs = values(["x", "cos", "sin", *caches]) + values(
            ["last", "longest"], TensorProto.INT32
        )
        outputs = values([result, *(f"new_{name}" for name in caches)])
        model = helper.make_model(
            helper.make_graph(self.nodes, "transformer", inputs, outputs, stubs),
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(CONTRIB, 1)],
            ir_version=10,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads() if self.int8 else 1
        options.log_severity_level = 3
        held = [onnxruntime.OrtValue.ortvalue_from_numpy(w.numpy()) for w in self.weights.values()]
        options.add_external_initializers(list(self.weights), held)
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )


class RuntimeTransformer(nn.Module):
    """Takes a trained `Transformer`'s place, and frees its layers as it goes.

    Its output goes on with the logits of `heads`, which so cost no call of their own.
    """

    def __init__(self, source: Transformer, heads: Sequence[Any], int8: bool) -> None:
        super().__init__()
        self.heads, self.head_size = source.heads, source.head_size
        self.depth, self.expansion = source.depth, source.expansion
        self.size = len(source.norm.weight) + sum(head.out_features for head in heads)
        graph, x, added = Graph(int8), "x", None
        for number in range(self.depth):
            x, added = graph.layer(x, added, source.layers.pop(0), number)
            release_memory()
        self.result = graph.heads(graph.norm(x, added, source.norm)[1], heads)
        self.caches = [f"{kind}{n}" for n in range(self.depth) for kind in ("keys", "values")]
        self.session = graph.open(self.result, self.caches)
        # The session has its own copy of the weights. A digest stands for them in the state.
        self.nbytes, digest = sum(w.nbytes for w in graph.weights.values()), hashlib.sha256()
        for weight in graph.weights.values():
            digest.update(weight.numpy().data)
        self.digest = nn.Buffer(torch.tensor(list(digest.digest())))
        graph.weights.clear()
        release_memory()


class RuntimeSteps:
    """As `stepping.Steps`. Each row keeps its own length, so no padding is computed."""

    def __init__(self, transformer: RuntimeTransformer, prefix: Tensor, lengths: Tensor) -> None:
        self.transformer, (batch, size, width) = transformer, prefix.shape
        shape = batch, transformer.heads, size + stepping.SPARE_POSITIONS, transformer.head_size
        self.memory = torch.zeros(len(transformer.caches), *shape)
        counts = torch.cat([lengths - 1, lengths.max()[None]]).int()
        self.last, self.longest = counts[:-1], counts[-1]  # each row's position; the most seen
        self.counts = counts.numpy()
        self.input, self.output = (torch.zeros(batch, 1, n) for n in (width, transformer.size))
        for row, length in enumerate(lengths.tolist() if size else ()):
            x, rows = prefix[row : row + 1, :length].contiguous(), slice(row, row + 1)
            self.run(
                self.bind(x, torch.empty(1, length, transformer.size), rows, self.last[row] + 1)
            )
        self.binding = self.bind(self.input, self.output, slice(None), self.longest)

    def bind(self, x: Tensor, output: Tensor, rows: slice, longest: Tensor) -> tuple[Any, object]:
        """Return a binding to these tensors, with the tensors, which must outlive it."""
        angles = sinusoids(torch.arange(self.memory.shape[-2]), self.transformer.head_size)
        cos, sin = (half.contiguous() for half in angles.chunk(2, dim=-1))
        caches = dict(zip(self.transformer.caches, self.memory[:, rows], strict=True))
        inputs = {"x": x, "cos": cos, "sin": sin, "last": self.last[rows], "longest": longest}
        # A cache is its own output, so that a step writes one position and copies none.
        outputs = {self.transformer.result: output} | {f"new_{k}": v for k, v in caches.items()}
        binding = self.transformer.session.io_binding()
        for attach, tensors in (
            (binding.bind_input, inputs | caches),
            (binding.bind_output, outputs),
        ):
            for name, tensor in tensors.items():
                kind = np.float32 if tensor.is_floating_point() else np.int32
                attach(name, "cpu", 0, kind, list(tensor.shape), tensor.data_ptr())
        return binding, (inputs, outputs)

    def run(self, binding: tuple[Any, object]) -> None:
        self.transformer.session.run_with_iobinding(binding[0])

    def __call__(self, x: Tensor) -> Tensor:
        if self.counts[-1] == self.memory.shape[-2]:
            self.memory = stepping.doubled(self.memory)
            self.binding = self.bind(self.input, self.output, slice(None), self.longest)
        self.counts += 1
        self.input.copy_(x)
        self.run(self.binding)
        return self.output.clone()
