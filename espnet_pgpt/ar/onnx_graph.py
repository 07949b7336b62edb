"""The AR's layers and heads as one ONNX graph, in float32 or with int8 weights."""

from collections.abc import Sequence
from typing import Any

import onnxruntime
import torch
from onnx import TensorProto, helper
from torch import Tensor
from torch.nn.functional import pad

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
