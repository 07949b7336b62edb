"""The AR's layers and heads as one ONNX graph, in float32 or quantized."""

from typing import Any

import onnxruntime
import torch
from onnx import TensorProto, helper
from torch import Tensor
from torch.nn.functional import pad

BLOCKS = {8: 256, 4: 64}
"""By a weight's bits, how many share a scale. So do as many of a row's activations, in int8."""

CONTRIB = "com.microsoft"
TYPES = {torch.float32: TensorProto.FLOAT, torch.uint8: TensorProto.UINT8}


def quantize(weight: Tensor, bits: int) -> tuple[Tensor, Tensor]:
    """`(rows, columns)` to unsigned levels `(rows, blocks, bytes)`, and each block's scale.

    The middle level is zero. There is one more below it than above, which 4 bits cannot spare: so
    a scale takes the sign that puts its block's largest weight there.
    """
    size, zero = BLOCKS[bits], 2 ** (bits - 1)
    blocks = pad(weight, (0, -weight.shape[1] % size)).unflatten(1, (-1, size))
    low, high = blocks.amin(-1), blocks.amax(-1)
    peaks = torch.maximum(-low, high)
    if bits == 8:
        scales = (peaks / 127).clamp(min=1e-12)
    else:
        scales = (peaks / zero).clamp(min=1e-12).copysign(-(low + high))
    levels = (blocks / scales[..., None]).round_().add_(zero).clamp_(max=2 * zero - 1).byte()
    return levels if bits == 8 else levels[..., ::2] | levels[..., 1::2] << 4, scales


class Graph:
    """Writes `Transformer.run` as ONNX nodes. Values go by their names.

    With `bits`, the layers' weights have so many, and the heads' have 8.
    """

    def __init__(self, bits: int | None) -> None:
        self.bits = bits
        self.caches: list[str] = []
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

    def linear(self, x: str, module: Any, least_bits: int = 0) -> str:
        if self.bits is None:
            return self.add("Add", self.add("MatMul", x, module.weight.T), module.bias)
        bits = max(self.bits, least_bits)
        inputs = x, *quantize(module.weight.detach(), bits), "", "", module.bias
        sizes = {"K": module.in_features, "N": module.out_features, "block_size": BLOCKS[bits]}
        return self.add(
            "MatMulNBits", *inputs, bits=bits, accuracy_level=4, domain=CONTRIB, **sizes
        )

    def attention(self, qkv: str, heads: int) -> str:
        cache = [f"{kind}{len(self.caches) // 2}" for kind in ("keys", "values")]
        self.caches += cache
        inputs = [qkv, "", "", *cache, "last", "longest", "cos", "sin"]
        options: dict[str, Any] = {"num_heads": heads, "kv_num_heads": heads, "do_rotary": 1}
        outputs = tuple(f"new_{name}" for name in cache)
        return self.add("GroupQueryAttention", *inputs, also=outputs, domain=CONTRIB, **options)

    def layer(self, x: str, added: str | None, layer: Any) -> tuple[str, str]:
        """Take and return the residual stream, and what is yet to be added to it."""
        x, normal = self.norm(x, added, layer.attention_norm)
        attended = self.attention(self.linear(normal, layer.qkv), layer.heads)
        x, normal = self.norm(x, self.linear(attended, layer.output), layer.mlp[0])
        return x, self.linear(self.add("Gelu", self.linear(normal, layer.mlp[1])), layer.mlp[3])

    def heads(self, hidden: str, module: Any) -> str:
        """Follow `hidden` with the logits of `SplitHeads`."""
        parts = [f"part{number}" for number in range(len(module.heads))]
        self.nodes.append(
            helper.make_node("Split", [hidden], parts, axis=-1, num_outputs=len(parts))
        )
        logits = [self.linear(*pair, 8) for pair in zip(parts, module.heads, strict=True)]
        if module.f0 is not None:
            f0 = self.add("MatMul", self.linear(hidden, module.f0, 8), module.basis.T)
            logits += [f0] * module.layers
        return self.add("Concat", hidden, *logits, axis=-1)

    def open(self, result: str) -> onnxruntime.InferenceSession:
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
        inputs = values(["x", "cos", "sin", *self.caches])
        inputs += values(["last", "longest"], TensorProto.INT32)
        outputs = values([result, *(f"new_{name}" for name in self.caches)])
        model = helper.make_model(
            helper.make_graph(self.nodes, "transformer", inputs, outputs, stubs),
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(CONTRIB, 1)],
            ir_version=10,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads() if self.bits else 1
        options.enable_cpu_mem_arena = not self.bits  # which would keep a prefill's memory
        options.log_severity_level = 3
        held = [onnxruntime.OrtValue.ortvalue_from_numpy(w.numpy()) for w in self.weights.values()]
        options.add_external_initializers(list(self.weights), held)
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
