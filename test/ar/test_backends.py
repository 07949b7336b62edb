import copy

import pytest
import tiny
import torch

from espnet_pgpt.ar import backends
from espnet_pgpt.ar.kv_scales import random_inputs
from espnet_pgpt.ar.onnx_backend import can_export, export
from espnet_pgpt.ar.onnx_graph import quantize
from espnet_pgpt.choices import ar_choices
from espnet_pgpt.layers import transformer
from espnet_pgpt.layers.transformer import Layer
from espnet_pgpt.synthesis.precision import prepare
from espnet_pgpt.utils.weights import in_memory

STEPS = 12
SIZES = {"width": 160, "layers": 2, "heads": 5, "expansion": 2, "all_layers": True}


def onnx(model, bits=None):
    export(model, bits)
    return backends.new_backend(model)


def int8(model):
    return onnx(model, 8)


def int4(model):
    return onnx(model, 4)


def bfloat16(model):
    model.transformer.bfloat16()
    return backends.new_backend(model)


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("lengths", [[7], [3, 7, 1], [0, 0]], ids=str)
@pytest.mark.parametrize(
    ("new_backend", "error"),
    [
        (backends.new_backend, 1e-5),
        (onnx, 1e-5),
        (int8, 0.04),
        (int4, 0.25),
        (bfloat16, 0.04),
    ],
)
@torch.no_grad()
def test_prefill_and_steps_give_what_the_whole_sequence_does(
    new_backend, error, lengths, stride, monkeypatch
):
    monkeypatch.setattr(backends, "SPARE_POSITIONS", 2)  # so the KV cache grows
    model = ar_choices.build(SIZES, symbols=10, **tiny.SHAPE).eval()
    for layer in model.transformer.layers:
        layer.qkv.weight *= 3  # so that attention is sharp, and a wrong position shows
    prefix, frames = (torch.randn(len(lengths), n, 160) for n in (max(lengths), STEPS))
    backend = new_backend(copy.deepcopy(model))
    backend.prefill(prefix, torch.tensor(lengths))
    with backend.stepping():
        steps = [backend.step(frame) for frame in frames.split(stride, dim=1)]
    hidden, logits = (torch.cat(parts, dim=1) for parts in zip(*steps, strict=True))
    expected, quantized = model.heads(hidden), new_backend in (int8, int4)
    assert (logits - expected).norm() / expected.norm() < (0.015 if quantized else 1e-6)
    for row, length in enumerate(lengths):
        sequence = torch.cat([prefix[row, :length], frames[row]])
        whole = model.transformer(sequence[None])[0, length:]
        assert ((hidden[row] - whole).norm(dim=1) / whole.norm(dim=1)).max() < error


@pytest.mark.parametrize(("bits", "most"), [(8, 0.02), (4, 0.4)])
def test_a_large_weight_costs_only_its_own_block_precision(bits, most):
    weight = torch.randn(3, 300)
    weight[0, 0], weight[1], weight[2, 0] = 1000, 0, -1000
    levels, scales = quantize(weight, bits)
    if bits == 4:
        levels = torch.stack([levels & 15, levels >> 4], dim=-1).flatten(2)
    error = ((levels.float() - 2 ** (bits - 1)) * scales[..., None]).flatten(1)[:, :300] - weight
    assert error[:, 256:].abs().max() < most
    assert error[:, 0].abs().max() < 1e-3
    assert not error[1].any()


@pytest.mark.parametrize("variant", [{}, {"pointer": False}, {"prefix": False, "lookahead": True}])
@torch.no_grad()
def test_each_channel_of_an_int8_kv_cache_has_its_own_scale(variant):
    model = ar_choices.build(SIZES | variant, symbols=10, **tiny.SHAPE).eval()
    for layer in model.transformer.layers:
        layer.qkv.weight[160::7] *= 30  # some keys and values
    x, backend = random_inputs(model).flip(1), int8(model)
    backend.prefill(x, torch.tensor([x.shape[1]]))
    peaks = backend.kv_cache.int().abs().amax(-2)
    assert backend.kv_cache.dtype == torch.int8
    assert peaks.median() > 40
    assert (peaks >= 127).float().mean() < 0.01


class Windowed(Layer):
    """It might differ only past the positions that a trial runs."""


def edit_the_attention(model, monkeypatch):
    attend = transformer.attend
    monkeypatch.setattr(transformer, "attend", lambda query, *rest: attend(1.1 * query, *rest))


def replace_a_layer(model, _):
    model.transformer.layers[1].__class__ = Windowed


def hook_a_layer(model, _):
    model.transformer.layers[1].mlp.register_forward_hook(lambda _, __, x: 2 * x)


def change_a_setting(model, _):
    model.transformer.layers[0].mlp[2] = torch.nn.ReLU()


@pytest.mark.parametrize(
    "change", [edit_the_attention, replace_a_layer, hook_a_layer, change_a_setting]
)
def test_a_changed_model_stays_in_torch(change, monkeypatch):
    model = ar_choices.build(SIZES | {"heads": 2, "f0": True}, symbols=10, **tiny.SHAPE).eval()
    assert can_export(model)
    change(model, monkeypatch)
    assert prepare(model, "auto", in_memory) == "float32"
    assert isinstance(backends.new_backend(model), backends.TorchBackend)
