"""Synthesis on a GPU: against the CPU, with and without its graph, from threads, and its speed."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from simulated_cuda import Graph

from espnet_pgpt import ParallelGPT
from espnet_pgpt.bench.paper_size import write_pack
from espnet_pgpt.bench.task import TEXT, now

SENTENCES = ["Hi.", "Go on.", "No way."]


@pytest.fixture
def load(pack, gpu, caplog):
    """Nothing may have given way to a slower path, which a warning would tell."""
    yield lambda precision="float32": ParallelGPT.from_pretrained(pack, "cuda", precision)
    assert not [record.message for record in caplog.get_records("call")]


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_every_way_to_speak_runs(load, precision, reference, tmp_path):
    model = load(precision)
    model.voice(reference).save(voice := tmp_path / "own.voice")
    streamed = np.concatenate([part.samples for part in model.stream("Hi.", voice)])
    for samples in (streamed, model.say("Hi. Go on.", voice).samples):
        assert np.isfinite(samples).all()
        assert samples.std() > 0
    assert model.convert(reference, voice).samples.std() > 0


def test_a_voice_is_the_cpus(load, model, reference):
    found, expected = load().voice(reference), model.voice(reference)
    assert (found.tokens.cpu() == expected.tokens).float().mean() > 0.9
    torch.testing.assert_close(found.speaker.cpu(), expected.speaker, atol=0.02, rtol=0.02)


def test_the_graph_says_what_eager_decoding_does(load, reference, monkeypatch, caplog):
    def refuse():
        raise RuntimeError("No graph.")

    def speak():
        model = load()
        return [model.say(text, reference, top_k=[1, 1]).samples for text in SENTENCES]

    replayed = speak()
    assert not caplog.records
    monkeypatch.setattr(torch.cuda, "CUDAGraph", refuse)
    for found, expected in zip(replayed, speak(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)
    assert "No graph." in caplog.text
    caplog.clear()


def test_threads_say_what_one_does(load, reference):
    model = load()
    voice = model.voice(reference)
    with ThreadPoolExecutor(len(SENTENCES)) as threads:
        together = list(threads.map(lambda text: model.say(text, voice), SENTENCES))
    for speech, text in zip(together, SENTENCES, strict=True):
        np.testing.assert_allclose(speech.samples, model.say(text, voice).samples, atol=1e-3)


def test_a_step_keeps_to_its_launches_and_syncs(pack, simulated, reference, monkeypatch):
    """From one replay to the next. With `-s`, it prints the lines that cause them."""
    model, replay, counts = ParallelGPT.from_pretrained(pack, "cuda"), Graph.replay, []

    def counted(graph):
        counts.append((simulated.launches.copy(), simulated.syncs.copy()))
        replay(graph)

    monkeypatch.setattr(Graph, "replay", counted)
    model.say("Hi.", voice := model.voice(reference))
    counts.clear()
    model.say("Good morning to you all, and welcome to the old house by the river " * 2, voice)
    assert simulated.captures == 1
    launches, syncs = (last - first for first, last in zip(counts[0], counts[16], strict=True))
    print(f"\n16 steps: {launches.total()} launches, {syncs.total()} syncs", launches, syncs)
    assert launches.total() <= 16 * 30
    assert syncs.total() <= 16 * 3


def real_time_factor(model, text, reference):
    voice, device = model.voice(reference), model.synthesizer.device
    model.say(text, voice)
    start = now(device)
    samples = model.say(text, voice).samples
    assert np.isfinite(samples).all()
    return (now(device) - start) * model.fs / len(samples)


@pytest.mark.cuda
def test_the_papers_size_speaks(reference, tmp_path, capsys, caplog):
    model = ParallelGPT.from_pretrained(write_pack(tmp_path), "cuda")
    with capsys.disabled():
        print(f"\nsynthesis: a real-time factor of {real_time_factor(model, TEXT, reference):.3f}")
    assert "graph" not in caplog.text


def test_that_measurement_runs(pack, simulated, reference):
    assert real_time_factor(ParallelGPT.from_pretrained(pack, "cuda"), "Hi.", reference) > 0
