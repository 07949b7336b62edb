import io
from copy import deepcopy

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from espnet_pgpt.tasks.optim.eden import Eden
from espnet_pgpt.tasks.optim.scaled_adam import ScaledAdam


def step(optimizer, parameter, target):
    optimizer.zero_grad()
    (parameter - target).square().sum().backward()
    optimizer.step()


def test_first_step_is_the_papers():
    """The RMS is 2. Each value moves by lr * 2, and the whole shrinks by lr * 0.1."""
    parameter = torch.nn.Parameter(torch.tensor([2.0, -2.0]))
    parameter.grad = torch.tensor([3.0, 1.0])
    ScaledAdam([parameter], lr=0.1).step()
    assert parameter.tolist() == pytest.approx([2 - 0.2 - 0.02, -2 - 0.2 + 0.02])


def test_small_and_large_tensors_learn_alike():
    start, target, ends = torch.randn(50), torch.randn(50), []
    for scale in (0.05, 1.0):
        parameter = torch.nn.Parameter(scale * start)
        optimizer = ScaledAdam([parameter])
        for _ in range(10):
            step(optimizer, parameter, scale * target)
        ends.append(parameter / scale)
    torch.testing.assert_close(*ends)


def test_a_tensor_of_zeros_learns():
    parameter, target = torch.nn.Parameter(torch.zeros(5)), torch.randn(5)
    optimizer = ScaledAdam([parameter])
    for _ in range(500):
        step(optimizer, parameter, target)
    torch.testing.assert_close(parameter.data, target, atol=0.05, rtol=0)


def test_eden_follows_the_papers_formula():
    optimizer = ScaledAdam([torch.nn.Parameter(torch.ones(1))], lr=0.04)
    eden = Eden(optimizer, decay_steps=100, decay_epochs=2, steps_per_epoch=50, warmup_steps=10)
    rates = []
    for _ in range(101):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        eden.step()
    assert rates[0] == 0.02
    assert rates[5] == pytest.approx(0.03 * 1.0025**-0.25)
    assert rates[100] == pytest.approx(0.04 * 2**-0.25 * 2**-0.25)


def test_a_resumed_run_equals_an_unbroken_one():
    def train(values, steps, stored=None):
        parameter = torch.nn.Parameter(values.clone())
        optimizer = ScaledAdam([parameter])
        parts = optimizer, Eden(optimizer, decay_steps=3, warmup_steps=5)
        for part, state in zip(parts, stored or [], strict=False):
            part.load_state_dict(state)
        for _ in range(steps):
            step(optimizer, parameter, 1.0)
            parts[1].step()
        file = io.BytesIO()
        torch.save([part.state_dict() for part in parts], file)
        return parameter.data, torch.load(io.BytesIO(file.getvalue()), weights_only=True)

    start = torch.randn(6)
    halfway, stored = train(start, 4)
    assert torch.equal(train(halfway, 4, stored)[0], train(start, 8)[0])


def formula(value, gradient, state, lr=0.045):
    """One tensor's step. `state` is as releases up to 0.5.0 stored it: every moment a tensor."""
    state["count"] = count = state.get("count", 0) + 1
    rate, ways = lr * (1 - 0.98**count) ** 0.5 / (1 - 0.9**count), {}
    for name, slope in {"value": gradient, "scale": (gradient * value).sum()}.items():
        state[f"{name}_first"] = 0.9 * state.get(f"{name}_first", 0) + 0.1 * slope
        state[f"{name}_second"] = 0.98 * state.get(f"{name}_second", 0) + 0.02 * slope**2
        ways[name] = -rate * state[f"{name}_first"] / (state[f"{name}_second"].sqrt() + 1e-8)
    rms = value.square().mean().sqrt()
    growth = 0.1 * ways["scale"].clamp(max=0 if rms > 3 else torch.inf)
    return value * (1 + growth) + rms.clamp(0.01, 3) * ways["value"]


@pytest.mark.parametrize("stored_steps", [0, 3])
def test_batched_steps_follow_the_formula_also_from_a_stored_state(stored_steps):
    values = [size * torch.randn(shape) for size in (0, 0.1, 1, 9) for shape in [(), (7,), (4, 5)]]
    states = [{} for _ in values]
    for _ in range(stored_steps):
        values = [formula(v, torch.randn_like(v), s) for v, s in zip(values, states, strict=True)]
    parameters = [torch.nn.Parameter(value.clone()) for value in values]
    optimizer = ScaledAdam(parameters)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(enumerate(deepcopy(states)))})
    for turn in range(12):
        optimizer.zero_grad()
        for index, parameter in enumerate(parameters):
            if (turn + index) % 4:  # as a discriminator's, which sit steps out
                parameter.grad = torch.randn_like(parameter)
                values[index] = formula(values[index], parameter.grad, states[index])
        optimizer.step()
    torch.testing.assert_close([parameter.data for parameter in parameters], values)


def test_a_step_on_300_tensors_takes_at_most_700_operations():
    operations = []

    class Listing(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            operations.append(function)
            return function(*args, **kwargs or {})

    parameters = [torch.nn.Parameter(torch.randn(8, 8)) for _ in range(300)]
    for parameter in parameters:
        parameter.grad = torch.randn(8, 8)
    optimizer = ScaledAdam(parameters)
    optimizer.step()
    with Listing():
        optimizer.step()
    assert 300 < len(operations) <= 700
