import threading

import numpy as np
import pytest

from espnet_pgpt import ParallelGPT
from espnet_pgpt.ar.onnx_backend import OnnxBackend
from espnet_pgpt.synthesis import batching
from espnet_pgpt.synthesis.narration import cue

TEXTS = ["Yes.", "Is it far to the river?", "We all know the way", "No."]


@pytest.fixture
def batches(monkeypatch):
    """The size of each batch that the AR is given."""

    def generate_top(model, jobs, decoding):
        sizes.append(len(jobs))
        return original(model, jobs, decoding)

    sizes, original = [], batching.generate_top
    monkeypatch.setattr(batching, "generate_top", generate_top)
    return sizes


@pytest.fixture
def quantized(pack):
    return ParallelGPT.from_pretrained(pack, "cpu", "int8")


def arrive_together(model, ref, speeds, cancelled=()):
    parts, voices, gate = model.synthesizer, {None: model.voice(ref)}, threading.Event()
    with batching.Batcher(parts) as batcher:
        batcher.submit(gate.wait)
        futures = [
            batcher.speak(*cue(parts, model.read(text), voices, n, parts.settings(speed=speed)))
            for n, (text, speed) in enumerate(zip(TEXTS, speeds, strict=True))
        ]
        for number in cancelled:
            futures[number].cancel()
        gate.set()
    return batcher.size, futures


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model", "starter", "quantized"])
def test_a_batch_changes_no_sample(name, reference, batches, request):
    model, speeds = request.getfixturevalue(name), [1, 1, 1.5, 1]
    size, futures = arrive_together(model, voice := model.voice(reference), speeds)
    assert batches == ([3, 1] if size > 1 else [1, 1, 1, 1])
    for seed, (text, speed, future) in enumerate(zip(TEXTS, speeds, futures, strict=True)):
        alone = model.say(text, voice, seed, speed=speed)
        np.testing.assert_array_equal(future.result().samples, alone.samples)


def test_a_back_end_that_rounds_by_the_batch_gets_none(starter, monkeypatch):
    def step(self, x):
        hidden, logits = original(self, x)
        return hidden, logits.nextafter(logits + 1) if len(x) == 5 else logits

    original = OnnxBackend.step
    monkeypatch.setattr(OnnxBackend, "step", step)
    with batching.Batcher(starter.synthesizer) as batcher:
        assert batcher.size == 1


def test_a_cancelled_cue_is_not_spoken(starter, batches):
    arrive_together(starter, None, [1] * 4, cancelled=[0, 1, 2])
    assert batches == [1]


def test_a_failure_reaches_every_caller(starter, monkeypatch):
    monkeypatch.setattr(batching, "finish", lambda *_: 1 / 0)
    _, futures = arrive_together(starter, None, [1] * 4)
    assert all(isinstance(future.exception(0), ZeroDivisionError) for future in futures)
