import copy

import pytest
import tiny
import torch

from espnet_pgpt.tokenizer import adaptation
from espnet_pgpt.tokenizer.adaptation import adapt, pack, unpack
from espnet_pgpt.tokenizer.flow import Conditions, FlowMatching


@pytest.fixture
def flow():
    flow = FlowMatching(8, 20, 16, 2, 32, 2, 1, attention=tiny.ATTENTION)
    flow.regression_output.weight.data.normal_(std=0.2)
    return flow


def recording(flow, frames, prompt):
    streams, speaker = torch.randn(1, frames, 8), torch.randn(1, 20)
    mask, mel = torch.ones(1, frames, dtype=torch.bool), streams @ torch.randn(8, 32) / 4
    with torch.no_grad():
        memory = flow.remember(streams[:, :prompt], mel[:, :prompt], speaker, mask[:, :prompt])
    return Conditions(streams, speaker, mask, memory).self_prompted(), mel


def test_every_crop_of_a_long_reference_comes_closer_and_the_model_stays(flow, monkeypatch):
    monkeypatch.setattr(adaptation, "CROP_FRAMES", 50)
    (given, mel), state = recording(flow, 200, 50), torch.get_rng_state()
    before = copy.deepcopy(flow.state_dict())
    with torch.no_grad():
        stored = adapt(flow, given, mel, 14, bfloat16=False)
        adapted = given._replace(adapter=unpack(flow, stored))
        errors = [
            (flow.regress(own)[0] - mel).square().view(4, -1).mean(1) for own in (given, adapted)
        ]
    assert (errors[1] < 0.8 * errors[0]).all()
    torch.testing.assert_close(flow.state_dict(), before, rtol=0, atol=0)
    assert all(weight.grad is None for weight in flow.parameters())
    assert torch.equal(torch.get_rng_state(), state)


def test_a_change_of_low_rank_is_stored_whole_and_within_the_size(flow, monkeypatch):
    monkeypatch.setattr(adaptation, "VALUES", 2000)
    shapes = [layer.weight.shape for layer in flow.regression.linears]
    changes = [torch.randn(rows, 3) @ torch.randn(3, columns) for rows, columns in shapes]
    stored = pack(changes, torch.Generator())
    assert stored.numel() <= 2000
    for (down, up), change in zip(unpack(flow, stored), changes, strict=True):
        torch.testing.assert_close(up @ down, change, atol=0.02, rtol=0)
