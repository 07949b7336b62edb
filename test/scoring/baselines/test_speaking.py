import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import tiny
import torch
from espnet2.bin.tts_inference import Text2Speech
from espnet2.main_funcs.pack_funcs import pack as espnet_pack
from espnet2.tasks.tts import TTSTask

from espnet_pgpt import InputError
from espnet_pgpt.cli.main import main
from espnet_pgpt.scoring.baselines import speaking
from espnet_pgpt.scoring.baselines.speaker_vectors import usual_extractor

LETTERS = ["<blank>", "<unk>", "<space>", *"abcdefghi", "<sos/eos>"]


def write_stock_model(**changes):
    """Write a Transformer-TTS with style tokens and random weights, as ESPnet's recipes pack it."""
    conf = {"adim": 8, "aheads": 1, "elayers": 1, "dlayers": 1, "eunits": 8, "dunits": 8}
    conf |= {"embed_dim": 8, "eprenet_conv_layers": 0, "dprenet_units": 8, "postnet_layers": 0}
    conf |= {"use_gst": True, "gst_heads": 1, "spk_embed_dim": 32} | changes
    args = TTSTask.get_parser().parse_args([])
    exp = Path("exp/stock")
    exp.mkdir(parents=True)
    np.savez(exp / "stats.npz", count=1, sum=np.full(16, -3.0), sum_square=np.full(16, 10.0))
    vars(args).update(tts="transformer", tts_conf=conf, token_type="char", token_list=LETTERS)
    vars(args).update(normalize_conf={"stats_file": str(exp / "stats.npz")})
    vars(args).update(feats_extract_conf={"fs": 22050, "n_mels": 16, "fmax": 7600})
    model = TTSTask.build_model(args)
    model.tts.prob_out.bias.data.fill_(-20)  # so that it goes on to the length limit
    torch.save(model.state_dict(), exp / "model.pth")
    tiny.write(exp / "config.yaml", vars(args))
    files = {"model_file": "exp/stock/model.pth"}, {"train_config": "exp/stock/config.yaml"}
    espnet_pack(*files, "stock.zip", option=["exp/stock/stats.npz"])
    shutil.rmtree("exp")


@pytest.fixture
def speak(tmp_path, reference, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list").write_text(f"a||{reference}|a big cafe\nb||absent.wav|a bee\n")
    return lambda *more: main(["baseline", "list", "--model", "stock.zip", "-o", "out", *more])


def test_a_stock_pack_gets_the_prompts_vector_and_speech(
    speak, model, pack, reference, monkeypatch
):
    write_stock_model()
    calls, stock = [], Text2Speech.__call__
    monkeypatch.setattr(Text2Speech, "__call__", lambda *a, **k: calls.append(k) or stock(*a, **k))
    for _ in range(2):  # the second run keeps what the first made
        with pytest.raises(SystemExit, match=r"(?s)1 of 2 rows.*absent\.wav"):
            speak("--spembs", f"pgpt:{pack}")
    (given,) = calls
    assert np.array_equal(given["spembs"], model.voice(reference).speaker)
    assert len(given["speech"]) == pytest.approx(22050 * soundfile.info(reference).duration, abs=1)
    info = soundfile.info("out/a.wav")
    assert (info.samplerate, info.duration > 1) == (22050, True)


def test_a_new_speaker_vector_is_spoken_again_and_a_failed_row_loses_its_file(speak, monkeypatch):
    write_stock_model()
    made = []
    for value in (1, 2):
        vector = np.arange(32, dtype=np.float32) ** value
        monkeypatch.setattr(speaking, "load_extractor", lambda _, v=vector: lambda _: v)
        with pytest.raises(SystemExit, match="1 of 2 rows"):
            speak("--spembs", "pgpt:exp/model")
        made.append(soundfile.read("out/a.wav")[0])
    assert not np.array_equal(*made)
    Path("list").write_text("a||absent.wav|a big cafe\n")
    with pytest.raises(SystemExit, match="1 of 1 rows"):
        speak("--spembs", "pgpt:exp/model")
    assert not list(Path("out").iterdir())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({}, "Cannot tell which speaker vectors"), ({"spks": 4}, "cannot follow a prompt")],
)
def test_a_model_that_cannot_be_given_the_voice_is_refused(speak, changes, cause):
    write_stock_model(**changes)
    with pytest.raises(SystemExit, match=rf"stock\.zip: .*{cause}"):
        speak()


@pytest.mark.parametrize(
    ("table", "size", "kind"),
    [
        ("dump/xvector/train/xvector.scp", 512, "kaldi:"),
        ("dump/espnet_spk/train/espnet_spk.scp", 192, "espnet:"),
        ("exp/baseline/splits/pgpt_speaker.scp", 192, "pgpt:"),
        ("dump/xvector/train/xvector.scp", 192, None),
    ],
)
def test_the_extractor_is_the_one_that_training_read(table, size, kind):
    data = [["dump/raw/train/text", "text", "text"], [table, "spembs", "kaldi_ark"]]
    config = {"train_data_path_and_name_and_type": data}
    if kind:
        assert usual_extractor(config, size).startswith(kind)
    else:
        with pytest.raises(InputError, match="Set `spembs`"):
            usual_extractor(config, size)
