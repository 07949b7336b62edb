import pytest
import torch


def ones(*shape):
    return torch.ones(shape, device="cuda")


def gradient():
    layer = torch.nn.Linear(3, 3).cuda()
    layer(ones(3)).sum().backward()
    return layer.bias.grad


def captured(work):
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        return graph, work()


@torch.autocast("cpu", enabled=False)  # which means nothing to a GPU
def spectrum(x):
    return torch.fft.rfft(x @ x)


FAULTS = {
    "a constant on the CPU": (lambda: ones(3) * torch.arange(3), "same device"),
    "a layer left behind": (lambda: torch.nn.Linear(3, 3)(ones(3)), "same device"),
    "a gradient": (lambda: gradient() + torch.ones(3), "same device"),
    "numpy": (lambda: (ones(3) + 1)[1:].numpy(), "to numpy"),
    "an index": (lambda: torch.ones(3)[ones(2).long()], "indices"),
    "a masked write": (lambda: ones(3).__setitem__(ones(3) > 0, torch.ones(3)), "same device"),
    "a generator": (lambda: ones(3).normal_(generator=torch.Generator()), "generator"),
    "a sync in a graph": (lambda: captured(ones(1).item), "capturing"),
    "a bfloat16 FFT": (lambda: torch.autocast("cuda", torch.bfloat16)(spectrum)(ones(4, 4)), "BF"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_it_catches_a_planted_fault(simulated, name):
    fault, message = FAULTS[name]
    with pytest.raises((RuntimeError, TypeError), match=message):
        fault()


def test_it_allows_what_a_gpu_does(gpu):
    x = ones(3) * torch.tensor(2.0)
    x[:2] = torch.zeros(2)
    assert x[torch.tensor([2, 0])].cpu().numpy().tolist() == [2, 0]
    with torch.autocast("cuda", torch.bfloat16):
        product = ones(2, 2) @ ones(2, 2)
        assert (product.dtype, product.exp().dtype) == (torch.bfloat16, torch.float32)


def test_a_graph_reads_the_memory_and_the_numbers_that_it_was_captured_with(gpu):
    x, factor = ones(2), 2
    graph, result = captured(lambda: x.add_(1) * factor)
    kept, x, factor = x, ones(2), 5
    graph.replay()
    graph.replay()
    assert (kept.tolist(), result.tolist()) == ([3, 3], [6, 6])


def test_it_counts_launches_and_syncs(simulated):
    x = ones(4).view(2, 2).T + 1
    assert (simulated.launches.total(), simulated.syncs.total()) == (2, 0)
    assert x[x > 1].sum() > float(x[0, 0]) + x.tolist()[0][0]
    assert simulated.syncs.total() == 4
