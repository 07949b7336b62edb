import copy

import pytest
import tiny
import torch

from espnet_pgpt.ar import backends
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


@pytest.mark.parametrize("new_backend", [onnx, int8])
@torch.no_grad()
def test_a_kept_prompt_gives_what_a_whole_prefill_does(new_backend):
    model = ar_choices.build(SIZES, symbols=10, **tiny.SHAPE).eval()
    model, lengths = new_backend(model).model, torch.tensor([12, 9])
    prefix, x = torch.randn(2, 12, model.width), torch.randn(2, 3, model.width)
    prefix[1, :5] = prefix[0, :5]
    whole, first, again = (model.new_backend() for _ in range(3))
    whole.prefill(prefix, lengths)
    for backend in (first, again):
        backend.prefill_voices(prefix, lengths, torch.tensor([5, 5]))
    assert model.read_prompt.cache_info().misses == 1
    found = first.step(x)[1]
    assert torch.equal(found, again.step(x)[1])
    torch.testing.assert_close(found, whole.step(x)[1], atol=0.02, rtol=0)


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
