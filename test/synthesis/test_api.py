import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
import stages
import tiny
import torch

import espnet_pgpt
from espnet_pgpt import InputError
from espnet_pgpt.synthesis.conversion import revoice

TEXT = "Dr. Lee  paid $5 for “café”."


def test_the_seed_alone_decides_the_audio(model, reference):
    state = torch.get_rng_state()
    first = model.say(TEXT, reference, seed=1).samples
    assert torch.equal(torch.get_rng_state(), state)
    torch.manual_seed(5)
    assert np.array_equal(model.say(TEXT, reference, seed=1).samples, first)
    assert not np.array_equal(model.say(TEXT, reference, seed=2).samples, first)


@pytest.mark.parametrize("name", ["model", "starter"])
def test_threads_give_the_serial_audio_and_leave_the_generators_alone(name, reference, request):
    model = request.getfixturevalue(name)
    calls = [
        lambda: model.say("Yes. Is it?", reference, seed=1).samples,
        lambda: model.convert(reference, reference, seed=1).samples,
    ]
    torch_state, numpy_state = torch.get_rng_state(), str(np.random.get_state())
    serial = [call() for call in calls]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda call: call(), 2 * calls))
    assert all(map(np.array_equal, together, 2 * serial))
    assert torch.equal(torch.get_rng_state(), torch_state)
    assert str(np.random.get_state()) == numpy_state


def test_a_reference_may_be_a_file_samples_or_a_voice(model, reference):
    expected = model.say("Hi", reference).samples
    for ref in (str(reference), soundfile.read(reference), model.voice(reference)):
        assert np.array_equal(model.say("Hi", ref).samples, expected)


def test_bad_arguments_name_their_cause(model, reference):
    with pytest.raises(InputError, match="silent"):
        model.say("Hi", (np.zeros(16000), 16000))
    with pytest.raises(InputError, match="cannot be read as"):
        model.say("Hi", __file__)
    with pytest.raises(InputError, match=r"`top_k` in `decoding` should be .*Sequence"):
        model.say("Hi", reference, top_k=5)
    with pytest.raises(InputError, match="heat"):
        model.say("Hi", reference, heat=1)
    with pytest.raises(InputError, match="the limit is"):
        model.say("a" * 5_000_001, reference)


def test_stock_text2speech_gives_the_same_audio(model, pack, reference, tmp_path, monkeypatch):
    from espnet2.bin.tts_inference import Text2Speech
    from espnet_model_zoo.downloader import ModelDownloader

    espnet_pgpt.register()
    stages.run("pack", pack, tmp_path / "model.zip")
    monkeypatch.setattr(ModelDownloader.__init__, "__defaults__", (tmp_path / "cache",))
    with pytest.warns(UserWarning, match="Expanding a local model"):
        stock = Text2Speech.from_pretrained(str(tmp_path / "model.zip"))
    speech, fs = soundfile.read(reference)
    found = stock(TEXT, speech=speech, decode_conf={"seed": 3, "flow_steps": 2})["wav"]
    assert stock.fs == model.fs == fs
    assert np.array_equal(found, model.say(TEXT, reference, seed=3, flow_steps=2).samples)

    weights = torch.load(pack / "model.pth")
    del weights["tts.ar.start"]
    with pytest.raises(InputError, match=r"lacks weights, such as tts\.ar\.start"):
        stock.model.load_state_dict(weights, strict=False)


def test_register_fills_the_tables():
    import s3prl.nn
    from espnet2.tasks import abs_task

    espnet_pgpt.register()
    assert "beats" in s3prl.nn.S3PRLUpstream.available_names()
    assert "scaledadam" in abs_task.optim_classes
    assert "eden" in abs_task.scheduler_classes


def test_importing_the_package_and_the_command_stays_light():
    code = "import sys, espnet_pgpt.cli.main; print({'torch', 'espnet2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_streamed_sentences_join_to_what_say_gives_with_no_click(model, reference):
    text = "One for $2. Two!  Is it   three?"
    pieces, whole = list(model.stream(text, reference, chunked=False)), model.say(text, reference)
    assert [sentence.text for sentence in whole.sentences] == [
        "One for $2.",
        "Two!",
        "Is it three?",
    ]
    assert np.array_equal(np.concatenate([piece.samples for piece in pieces]), whole.samples)
    assert all(piece.samples[0] == piece.samples[-1] == 0 for piece in pieces)
    assert [word.text for word in whole.words] == "one for two dollars two is it three".split()
    times = [0, *itertools.chain(*(word[1:] for word in whole.words)), whole.seconds]
    assert times == sorted(times)
    assert all(word.end > word.start for word in whole.words)


def test_a_fault_late_in_the_text_is_raised_before_any_speech(model, reference):
    with pytest.raises(InputError, match=r"'да' \(Cyrillic\): line 1"):
        model.stream("All is well. Then да", reference)


@pytest.mark.parametrize("speed", [0.5, 1.5])
def test_speed_scales_the_time_that_the_words_take(model, reference, speed):
    lengths = []
    for pace in (1.0, speed):
        said = model.say("Good morning to you", reference, stop_threshold=0.999, speed=pace)
        lengths.append(said.words[-1].end - said.words[0].start)
    assert lengths[0] / lengths[1] == pytest.approx(speed, rel=0.05)


def test_encode_and_decode_keep_the_length_and_refuse_other_tokens(model, reference):
    tokens = model.encode((tiny.sound(16 * 16000), 16000))
    assert tokens.shape == (800, 3, 3)
    assert model.decode(tokens[:50, :, :1], reference).seconds == 1
    for wrong in (tokens[0], tokens + 16, tokens / 2, tokens[:0]):
        with pytest.raises(InputError, match="Tokens must be"):
            model.decode(wrong, reference)


def test_conversion_keeps_the_semantic_tokens_and_the_length(model, reference):
    source = np.resize(soundfile.read(reference)[0], 20001), 16000
    tokens, synthesizer = torch.from_numpy(model.encode(source)), model.synthesizer
    found = revoice(synthesizer, tokens, model.voice(reference), synthesizer.decoding, 0)[0]
    assert torch.equal(found[:, 0], tokens[:, 0])
    assert not torch.equal(found[:, 1], tokens[:, 1])
    assert len(model.convert(source, reference).samples) == 20001
    with pytest.raises(InputError, match="The source is silent"):
        model.convert((np.zeros(9000), 16000), reference)
