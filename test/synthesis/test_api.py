import subprocess
import sys

import numpy as np
import pytest
import soundfile
import stages
import torch
from hypothesis import given
from hypothesis import strategies as st

import espnet_pgpt
from espnet_pgpt import InputError
from espnet_pgpt.constants import PAUSE, SPACE
from espnet_pgpt.synthesis.sentences import passages

TEXT = "Dr. Lee  paid $5 for “café”."


def test_the_seed_alone_decides_the_audio(model, reference):
    state = torch.get_rng_state()
    first = model.say(TEXT, reference, seed=1).samples
    assert torch.equal(torch.get_rng_state(), state)
    torch.manual_seed(5)
    assert np.array_equal(model.say(TEXT, reference, seed=1).samples, first)
    assert not np.array_equal(model.say(TEXT, reference, seed=2).samples, first)


def test_a_reference_may_be_a_file_samples_or_a_voice(model, reference):
    expected = model.say("Hi", reference).samples
    for ref in (str(reference), soundfile.read(reference), model.voice(reference)):
        assert np.array_equal(model.say("Hi", ref).samples, expected)


def test_bad_arguments_name_their_cause(model, reference):
    with pytest.raises(InputError, match="silent"):
        model.say("Hi", (np.zeros(16000), 16000))
    with pytest.raises(InputError, match="cannot be read as"):
        model.say("Hi", __file__)
    with pytest.raises(InputError, match="top_k must be two"):
        model.say("Hi", reference, top_k=5)
    with pytest.raises(InputError, match="heat"):
        model.say("Hi", reference, heat=1)
    with pytest.raises(InputError, match="the limit is"):
        model.say("a" * 1_000_001, reference)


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
    code = "import sys, espnet_pgpt.bin.pgpt; print({'torch', 'espnet2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@given(st.lists(st.tuples(st.integers(1, 14), st.sampled_from([PAUSE, SPACE])), min_size=1))
def test_passages_fit_and_keep_every_sound_in_order(words):
    ids = [PAUSE]
    for length, gap in words:
        ids += [*range(len(ids) + 1, len(ids) + 1 + length), gap]
    ids[-1] = PAUSE
    found = list(passages(ids, limit=10))
    assert [s for p in found for s in p if s > SPACE] == [s for s in ids if s > SPACE]
    assert all(len(p) <= 12 and p[0] == p[-1] == PAUSE and min(p[1], p[-2]) > SPACE for p in found)
