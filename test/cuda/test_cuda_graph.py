import gc
import weakref

import pytest
import tiny
import torch

from espnet_pgpt.ar import backends, cuda_graph
from espnet_pgpt.choices import ar_choices


def new_model():
    return ar_choices.build(tiny.TRANSFORMER, symbols=10, **tiny.SHAPE).eval().cuda()


@torch.no_grad()
def decode(model, *batches, steps=6, stride=1):
    """Step a back end for each batch of prefix lengths in turn, and compare with eager torch."""
    pairs = []
    for lengths in batches:
        pair = backends.new_backend(model), backends.TorchBackend(model.transformer, model.heads)
        prefix = torch.randn(len(lengths), max(lengths), 32, device="cuda")
        for backend in pair:
            backend.prefill(prefix, torch.tensor(lengths, device="cuda"))
        pairs.append(pair)
    for _ in range(steps):
        for lengths, (graph, eager) in zip(batches, pairs, strict=True):
            x = torch.randn(len(lengths), stride, 32, device="cuda")
            found, expected = ([part.cpu() for part in own.step(x)] for own in (graph, eager))
            torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.fixture
def captures(monkeypatch, caplog):
    """A list that grows by each capture, none of which may fail."""
    made, capture = [], cuda_graph.capture
    monkeypatch.setattr(cuda_graph, "capture", lambda work: made.append(1) or capture(work))
    yield made
    assert not caplog.get_records("call")


def test_a_graph_serves_batch_after_batch_but_one_at_a_time(gpu, captures):
    model = new_model()
    decode(model, [3, 7])
    decode(model, [9, 1])
    assert len(captures) == 1
    decode(model, [2, 5], [4, 4], [0])
    assert len(captures) == 3
    decode(model, [3, 7], stride=3)
    assert len(captures) == 4


def test_a_full_cache_moves_to_a_larger_graph(gpu, captures, monkeypatch):
    monkeypatch.setattr(backends, "SPARE_POSITIONS", 4)
    monkeypatch.setattr(cuda_graph, "CAPACITY_STEP", 1)
    model = new_model()
    for _ in range(2):
        decode(model, [2, 1], steps=10)
    assert len(captures) == 2


def test_a_graph_does_not_outlast_its_weights(gpu, captures):
    decode(model := new_model(), [3])
    model.load_state_dict(new_model().state_dict(), assign=True)
    decode(model, [3])
    pool = weakref.ref(cuda_graph.POOLS[model.transformer])
    del model
    gc.collect()
    assert pool() is None


def test_idle_graphs_keep_to_their_memory(simulated, monkeypatch):
    monkeypatch.setattr(cuda_graph, "IDLE_BYTES", 0)
    model = new_model()
    for rows in (1, 2, 3):
        decode(model, [1] * rows, steps=1)
    assert len(cuda_graph.POOLS[model.transformer].idle) == 1


def failing(work):
    raise RuntimeError("operation not permitted when stream is capturing")


def stuck(work):
    work()
    return lambda: None


@pytest.mark.parametrize(("capture", "warning"), [(stuck, "off the plain"), (failing, "permitted")])
def test_a_graph_that_fails_gives_way_to_the_plain_step(gpu, capture, warning, monkeypatch, caplog):
    monkeypatch.setattr(cuda_graph, "capture", capture)
    model = new_model()
    for _ in range(2):
        decode(model, [5, 3])
    assert [warning in message for message in caplog.messages] == [True]
