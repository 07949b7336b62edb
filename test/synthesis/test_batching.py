from contextlib import ExitStack

import numpy as np
import pytest
import tiny

from espnet_pgpt import ParallelGPT
from espnet_pgpt.ar.loop import Generation
from espnet_pgpt.ar.onnx_backend import OnnxBackend
from espnet_pgpt.synthesis import batching
from espnet_pgpt.synthesis.narration import cue
from espnet_pgpt.synthesis.speaking import begin_top, plan, speak_chunks
from espnet_pgpt.synthesis.speech import Speech

TEXTS = ["Yes.", "Is it far to the river?", "We all know the way", "No."]


@pytest.fixture
def batches(monkeypatch):
    """The size of each batch that the AR is given."""

    def begin_top(model, jobs, decoding):
        sizes.append(len(jobs))
        return original(model, jobs, decoding)

    sizes, original = [], batching.begin_top
    monkeypatch.setattr(batching, "begin_top", begin_top)
    return sizes


@pytest.fixture
def quantized(pack):
    return ParallelGPT.from_pretrained(pack, "cpu", "int8")


def cues_for(model, ref, speeds):
    parts, voices = model.synthesizer, {None: model.voice(ref)}
    return [
        cue(parts, model.read(text), voices, n, parts.settings(speed=speed))[0]
        for n, (text, speed) in enumerate(zip(TEXTS, speeds, strict=True))
    ]


def take_turns(batcher, cues):
    """Order all at once, and ask each for a piece in turn. Return their speech."""
    with ExitStack() as stack:
        pieces = {stack.enter_context(batcher.order(own)): [] for own in cues}
        while going := [o for o, own in pieces.items() if not (own and own[-1].sentences)]:
            for order in going:
                pieces[order].append(batcher.next_piece(order).result())
    return list(map(Speech.join, pieces.values()))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model", "starter", "quantized"])
def test_a_batch_changes_no_sample(name, reference, batches, request):
    model, speeds = request.getfixturevalue(name), [1, 1, 1.5, 1]
    with batching.Batcher(model.synthesizer) as batcher:
        found = take_turns(batcher, cues_for(model, voice := model.voice(reference), speeds))
    assert batches == ([3, 1] if batcher.size > 1 else [1, 1, 1, 1])
    for seed, (text, speed, speech) in enumerate(zip(TEXTS, speeds, found, strict=True)):
        alone = Speech.join(model.stream(text, voice, seed, speed=speed))
        np.testing.assert_array_equal(speech.samples, alone.samples)


def test_a_stream_does_not_depend_on_how_far_others_have_run_the_ar(starter):
    model, texts = starter.synthesizer, (tiny.ROOT / "test/hard_sentences.txt").read_text()
    for text in sorted(texts.splitlines(), key=len)[-12::4]:
        job, results = plan(starter.read(text), starter.voice(None), 0)[0], []
        for ahead in (0, 10**4):
            (generation := begin_top(model, [job], model.decoding)).run(ahead)
            results.append(Speech.join(speak_chunks(model, job, generation, 0, model.decoding, 0)))
        np.testing.assert_array_equal(*(speech.samples for speech in results))


def test_a_back_end_that_rounds_by_the_batch_gets_none(starter, monkeypatch):
    def step(self, x):
        hidden, logits = original(self, x)
        return hidden, logits.nextafter(logits + 1) if len(x) == 5 else logits

    original = OnnxBackend.step
    monkeypatch.setattr(OnnxBackend, "step", step)
    with batching.Batcher(starter.synthesizer) as batcher:
        assert batcher.size == 1


def test_an_order_that_was_given_up_is_not_spoken(starter, batches):
    first, *_, last = cues_for(starter, None, [1] * 4)
    with batching.Batcher(starter.synthesizer) as batcher:
        with batcher.order(first):
            pass
        take_turns(batcher, [last])
    assert batches == [1]


def test_a_failure_in_a_shared_step_reaches_every_caller(starter, monkeypatch):
    with batching.Batcher(starter.synthesizer) as batcher, ExitStack() as stack:
        batcher.size = 4
        first, *others = (
            stack.enter_context(batcher.order(c)) for c in cues_for(starter, None, [1] * 4)
        )
        with monkeypatch.context() as patch:
            patch.setattr(Generation, "step", lambda *_: 1 / 0)
            failures = [batcher.next_piece(first).exception()]
        failures += [batcher.next_piece(order).exception() for order in others]
    assert all(isinstance(failure, ZeroDivisionError) for failure in failures)
