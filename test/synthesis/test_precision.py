import copy

import numpy as np
import pytest
import tiny
import torch

from espnet_pgpt import InputError, ParallelGPT
from espnet_pgpt.ar.generation import generate
from espnet_pgpt.ar.requests import Request
from espnet_pgpt.choices import ar_choices
from espnet_pgpt.synthesis import precision
from espnet_pgpt.synthesis.loading import load
from espnet_pgpt.utils.weights import in_memory

CPU = torch.device("cpu")


def logits_of(model, request):
    """Return each frame's logits, with the same token taken at every one."""
    steps = []
    samplers = [lambda logits, *_: steps.append(logits.copy()) or 7] * 3
    generate(model.synthesizer.ar, [request], samplers)
    return torch.from_numpy(np.stack(steps))


@pytest.mark.parametrize(
    ("name", "nats", "agreement"),
    [("auto", 1e-6, 0.9), ("int8", 0.002, 0.9), ("bfloat16", 0.002, 0.9), ("int4", 0.03, 0.7)],
)
def test_the_starters_logits_are_float32s(name, nats, agreement):
    starter = ParallelGPT(load("starter"))  # as it was trained, all in torch
    fast = ParallelGPT.from_pretrained(device="cpu", precision=name)
    request = Request(
        torch.tensor(starter.read("Good morning.")[0].ids), starter.voice(None).tokens
    )
    exact, found = (logits_of(model, request).log_softmax(-1) for model in (starter, fast))
    assert not torch.equal(exact, found)
    assert (exact.exp() * (exact - found)).sum(-1).mean() < nats
    assert (exact.argmax(-1) == found.argmax(-1)).float().mean() > agreement


def test_the_vocoder_and_the_flow_in_bfloat16_stay_near(pack, reference):
    model, fast = (
        ParallelGPT.from_pretrained(pack, "cpu", p) for p in ("float32", "int8+bfloat16")
    )
    exact, found = (m.decode(model.encode(reference), reference).samples for m in (model, fast))
    assert found.dtype == np.float32
    assert 0 < np.linalg.norm(found - exact) < 0.03 * np.linalg.norm(exact)
    assert np.array_equal(*(fast.say("Hi. Yes.", reference).samples for _ in range(2)))


def test_a_voice_serves_every_precision(model, pack):
    assert load(pack, "int4+bfloat16").voice_space == model.synthesizer.voice_space


@torch.no_grad()
def test_weights_held_in_bfloat16_give_what_autocast_does():
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Sequential(torch.nn.Linear(8, 4)))
    narrowed, x = copy.deepcopy(model), torch.randn(5, 8)
    precision.narrow(narrowed, in_memory)
    assert narrowed[0].weight.dtype == narrowed[1][0].weight.dtype == torch.bfloat16
    torch.testing.assert_close(narrowed(x), model(x), atol=0.01, rtol=0)
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(narrowed(x), model(x))


@pytest.mark.parametrize(
    ("width", "heads", "bfloat16", "chosen"),
    [
        (128, 2, True, "int8+bfloat16"),
        (128, 2, False, "int8"),
        (120, 3, False, "float32"),
        (32, 2, True, "bfloat16"),
        (32, 2, False, "float32"),
    ],
)
def test_auto_narrows_a_large_model_as_far_as_the_cpu_can(
    width, heads, bfloat16, chosen, monkeypatch
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": bfloat16})
    monkeypatch.setattr(precision, "LARGE", 100_000)
    sizes = {"width": width, "heads": heads, "layers": 1}
    ar = ar_choices.build(sizes, symbols=10, **tiny.SHAPE).eval()
    assert precision.prepare(ar, "auto", in_memory) == chosen


def test_a_precision_that_cannot_be_is_named():
    ar = ar_choices.build({"width": 24, "heads": 2, "layers": 1}, symbols=10, **tiny.SHAPE)
    with pytest.raises(InputError, match="Unknown precision 'half'"):
        precision.prepare(ar, "half", in_memory)
    with pytest.raises(InputError, match="int8 needs the CPU"):
        precision.prepare(ar, "int8", in_memory)
