import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt import ParallelGPT
from espnet_pgpt.ar.loop import Generation
from espnet_pgpt.synthesis import streaming
from espnet_pgpt.synthesis.rendering import Frames, Renderer
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.synthesis.streaming import (
    FIRST_FRAMES,
    LOOKAHEAD_FRAMES,
    OVERHEAD_FRAMES,
    chunk_size,
)
from espnet_pgpt.utils.randomness import Noise

TEXT = "We will walk down to the river, and then along it to the old mill."
SSML = f"""<speak><break time="1s"/>{TEXT}<break time="2s"/>
<prosody volume="loud">Is it far?</prosody></speak>"""


def times(items):
    return [(text, pytest.approx(start), pytest.approx(end)) for text, start, end in items]


@pytest.mark.parametrize("speed", [1, 0.6])
@pytest.mark.parametrize("name", ["model", "starter"])
def test_chunks_have_the_length_and_the_times_of_whole_sentences(name, speed, reference, request):
    model = request.getfixturevalue(name)
    options = {"ref": model.voice(reference), "speed": speed, "stop_threshold": 0.6}
    pieces, whole = list(model.stream(SSML, **options)), model.say(SSML, **options)
    joined = Speech.join(pieces)
    assert len(pieces) > len(whole.sentences)
    assert len(joined.samples) == len(whole.samples)
    assert list(map(tuple, joined.words)) == times(whole.words)
    assert list(map(tuple, joined.sentences)) == times(whole.sentences)
    assert all(0 < word.end <= p.seconds + 1e-9 for p in pieces for word in p.words)


def test_the_first_chunk_comes_before_the_ar_has_gone_far(starter, monkeypatch):
    steps, step = [], Generation.step
    monkeypatch.setattr(Generation, "step", lambda self: steps.append(step(self)))
    monkeypatch.setattr(streaming, "would_wait", lambda *_: False)
    stream = starter.stream(TEXT)
    assert next(stream).seconds == FIRST_FRAMES / 50
    early = len(steps)
    list(stream)
    assert early < len(steps) / 3


def test_a_small_model_that_is_well_ahead_gives_whole_sentences(starter):
    text = " ".join([TEXT] * 3)
    pieces, whole = list(starter.stream(text)), list(starter.stream(text, chunked=False))
    assert len(pieces) > len(whole) == 3
    for piece, sentence in zip(pieces[-2:], whole[1:], strict=True):
        np.testing.assert_allclose(piece.samples, sentence.samples, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_a_join_is_near_the_whole_sentence(starter, monkeypatch, seed):
    """The NAR attends to all that it is given, so its tokens differ anywhere in a chunk."""
    text, transform = f"{TEXT[:-1]}, where {TEXT.lower()}", starter.synthesizer.extractor.mel
    monkeypatch.setattr(starter.synthesizer, "is_small", False)  # for many joins
    as_made = {"transpose": False, "f0_span": None, "loudness": None, "seed": seed}

    def errors():
        pieces = list(starter.stream(text, **as_made))
        both = Speech.join(pieces), starter.say(text, **as_made)
        error = torch.sub(*(transform(torch.from_numpy(s.samples)) for s in both)).abs().mean(1)
        joins = np.cumsum([len(piece.samples) // transform.hop_length for piece in pieces[:-1]])
        assert len(joins) > 4
        return error.mean(), torch.cat([error[join - 2 : join + 4] for join in joins]).mean()

    assert max(errors()) < 0.1
    monkeypatch.setattr(starter.synthesizer, "complete", lambda top, *_: top)
    assert errors()[1] < 0.035


def test_a_short_sentence_is_transposed_as_in_say(starter, monkeypatch):
    read, complete = [], starter.synthesizer.complete
    monkeypatch.setattr(
        starter.synthesizer, "complete", lambda top, *rest: complete(read.append(top) or top, *rest)
    )
    starter.say("He has read it."), next(starter.stream("He has read it."))
    starter.say("He has read it.", transpose=False)
    whole, window, plain = read[0], read[1], read[-1]
    assert torch.equal(window, whole[: len(window)])
    assert not torch.equal(window, plain[: len(window)])


def test_a_neural_vocoders_chunks_are_the_whole_sentence(pack, reference, monkeypatch):
    """But for the NAR, which attends to all that it is given, and for what a stream estimates."""
    model = ParallelGPT.from_pretrained(pack, "cpu", "float32")
    monkeypatch.setattr(model.synthesizer, "complete", lambda top, *_: top)
    model.synthesizer.is_small = False
    options = {"ref": model.voice(reference), "stop_threshold": 0.99, "flow_steps": 1}
    options |= {"loudness": None, "f0_span": None, "transpose": False}
    pieces, whole = list(model.stream(TEXT, **options)), model.say(TEXT, **options).samples
    assert len(pieces) > 3
    assert np.abs(Speech.join(pieces).samples - whole).max() < 0.02 * whole.std()


@pytest.mark.parametrize("over", [-23, 0, LOOKAHEAD_FRAMES, LOOKAHEAD_FRAMES + 1])
def test_any_length_is_rendered_to_its_last_sample(starter, over):
    parts, voice = starter.synthesizer, starter.voice(None)
    top = voice.tokens[: FIRST_FRAMES + over, :, :1]
    frames = Frames(top, parts.f0(top, voice.register), torch.ones(len(top)))
    found = list(streaming.chunks(Renderer(parts, voice, parts.decoding, 0), frames.first, 0))
    samples = torch.cat([samples for samples, _ in found])
    assert [is_last for _, is_last in found] == [False] * (over > LOOKAHEAD_FRAMES) + [True]
    assert len(samples) == len(top) * starter.fs // 50
    assert samples[0] == samples[-1] == 0


def test_what_is_stretched_or_has_no_fixed_phase_comes_whole(starter, monkeypatch):
    assert len(list(starter.stream(TEXT, speed=3))) == 1
    monkeypatch.setattr(starter.synthesizer.f0_stream, "sharp", False)
    (piece,) = starter.stream(TEXT)
    np.testing.assert_array_equal(piece.samples, starter.say(TEXT).samples)


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(1, 100)), min_size=1, max_size=5))
def test_noise_is_the_same_in_any_span(spans):
    whole, noise = (Noise(3, torch.Generator().manual_seed(1)) for _ in range(2))
    expected = whole.rows(0, 300)
    for start, count in spans:
        assert torch.equal(noise.rows(start, count), expected[start : start + count])


@given(st.floats(0.01, 0.9), st.integers(1, 30), st.booleans())
def test_playback_never_waits_below_real_time(rtf, count, small):
    """On a simulated clock, where a long chunk takes `rtf` of its length, and a short one more."""
    clock = [0.0]

    def pieces():
        given = 0
        for _ in range(count):
            given += (frames := chunk_size(given, small))
            clock[0] += rtf * (frames + OVERHEAD_FRAMES) / 50
            yield Speech(np.zeros(frames, np.float32), 50)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streaming, "perf_counter", lambda: clock[0])
        arrivals, lengths = zip(
            *((clock[0], p.seconds) for p in streaming.prebuffered(pieces(), small)), strict=True
        )
    due = itertools.accumulate(lengths[:-1], initial=arrivals[0])
    assert len(lengths) == count
    assert all(arrival <= time + 1e-9 for arrival, time in zip(arrivals, due, strict=True))
    if rtf < (0.1 if small else 0.48):
        assert arrivals[0] == pytest.approx(rtf * (FIRST_FRAMES + OVERHEAD_FRAMES) / 50)
