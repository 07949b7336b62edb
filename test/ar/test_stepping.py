import copy

import pytest
import torch

from espnet_pgpt.ar import stepping
from espnet_pgpt.ar.runtime import RuntimeSteps, RuntimeTransformer, quantize
from espnet_pgpt.layers.transformer import Transformer

STEPS = 12


def runtime(transformer, *prefix, int8=False):
    step = RuntimeSteps(RuntimeTransformer(transformer, [torch.nn.Linear(160, 4)], int8), *prefix)
    return lambda x: step(x)[..., :160]


def int8(transformer, *prefix):
    return runtime(transformer, *prefix, int8=True)


def bfloat16(transformer, *prefix):
    return stepping.Steps(transformer.bfloat16(), *prefix)


@pytest.mark.parametrize("lengths", [[7], [3, 7, 1], [0, 0]], ids=str)
@pytest.mark.parametrize(
    ("begin", "error"),
    [
        (stepping.Steps, 1e-5),
        (stepping.GraphedSteps, 1e-5),
        (runtime, 1e-5),
        (int8, 0.04),
        (bfloat16, 0.04),
    ],
)
@torch.no_grad()
def test_steps_give_what_the_whole_sequence_does(begin, error, lengths, monkeypatch):
    monkeypatch.setattr(stepping, "SPARE_POSITIONS", 2)  # so the cache grows
    monkeypatch.setattr(stepping, "record", lambda step: step() or step)  # a graph needs a GPU
    transformer = Transformer(160, 2, 5, 2, 0.0, causal=True).eval()
    for layer in transformer.layers:
        layer.qkv.weight *= 3  # so that attention is sharp, and a wrong position shows
    prefix, frames = (torch.randn(len(lengths), n, 160) for n in (max(lengths), STEPS))
    step = begin(copy.deepcopy(transformer), prefix, torch.tensor(lengths))
    found = torch.cat([step(frame) for frame in frames.split(1, dim=1)], dim=1)
    for row, length in enumerate(lengths):
        whole = transformer(torch.cat([prefix[row, :length], frames[row]])[None])[0, length:]
        assert ((found[row] - whole).norm(dim=1) / whole.norm(dim=1)).max() < error


def test_a_large_weight_costs_only_its_own_block_precision():
    weight = torch.randn(3, 300)
    weight[0, 0], weight[1] = 1000, 0
    values, scales = quantize(weight)
    error = ((values.float() - 128) * scales[..., None]).flatten(1)[:, :300] - weight
    assert error[:, 256:].abs().max() < 0.02
    assert not error[1].any()
