"""The LibriTTS recipe's three baselines, from their tags and with the recipe's own config."""

import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import soundfile
import tiny
import zoo
from espnet2.bin.tts_inference import Text2Speech

from espnet_pgpt.cli.main import main
from espnet_pgpt.scoring.baselines import speaker_vectors, wavegan
from espnet_pgpt.scoring.baselines.speaking import Baseline

CONFIG = tiny.ROOT / "egs2/libritts/pgpt1/conf/baselines.yaml"
VITS, FASTSPEECH2, TRANSFORMER = zoo.MODELS


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder of a server on loopback, which stands in for Kaldi's site and Google Drive."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    Path("list").write_text(f"a||{zoo.XVECTOR / 'prompt.flac'}|Is it 2, Dr. Lee?\n")
    zoo.write_archives(folder := tmp_path / "served")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(speaker_vectors, "KALDI_URL", f"{url}/sitw.tar.gz")
        monkeypatch.setattr(wavegan, "URLS", dict.fromkeys(wavegan.URLS, f"{url}/hifigan.tar.gz"))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield folder
        server.shutdown()


def speak(tag, output="out"):
    main(["baseline", "list", "--model", tag, "--config", str(CONFIG), "-o", output])
    return soundfile.read(f"{output}/a.wav")


@pytest.mark.parametrize(("tag", "fs"), [(VITS, 22050), (FASTSPEECH2, 24000), (TRANSFORMER, 24000)])
def test_each_speaks_with_its_x_vector_and_vocoder_and_then_offline(served, monkeypatch, tag, fs):
    zoo.write_model(tag)
    calls, stock = [], Text2Speech.__call__
    monkeypatch.setattr(
        Text2Speech, "__call__", lambda *a, **k: calls.append((*a, k)) or stock(*a, **k)
    )
    samples, rate = speak(tag)
    ((tts, text, given),) = calls
    ids = tts.preprocess_fn("a", {"text": text})["text"]
    assert " ".join(zoo.TOKENS[n] for n in ids) == "IH1 Z IH1 T T UW1 , D AA1 K T ER0 L IY1 ?"
    assert given["spembs"].shape == (512,)
    assert isinstance(tts.vocoder, wavegan.WaveGANHiFiGAN) == (tag != VITS)
    assert (rate, len(samples) > 256 * len(ids) / 2, samples.std() > 0) == (fs, True, True)
    for archive in served.glob("*.gz"):
        archive.unlink()
    assert (speak(tag, "again")[0] == samples).all()


@pytest.mark.parametrize("damage", [Path.unlink, lambda p: p.write_bytes(p.read_bytes()[:9000])])
def test_a_failed_download_leaves_nothing_and_says_where_the_files_go(served, damage):
    zoo.write_model(FASTSPEECH2)
    damage(served / "hifigan.tar.gz")
    with pytest.raises(SystemExit, match=r"(?s)Or get http.*downloads/libritts_hifigan\.v1"):
        speak(FASTSPEECH2)
    assert not list(filter(Path.is_dir, Path("downloads").iterdir()))


def test_a_vocoder_for_another_mel_is_refused(served):
    zoo.write_model(TRANSFORMER)
    zoo.write_hifigan(Path("downloads/libritts_hifigan.v1"), fmax=None)
    with pytest.raises(SystemExit, match="mel has fmax 7600, and the vocoder's has 12000"):
        speak(TRANSFORMER)


def test_a_checkpoint_that_lacks_weights_is_refused(served):
    zoo.write_model(TRANSFORMER, lambda all: {k: v for k, v in all.items() if "feat_out" not in k})
    with pytest.raises(SystemExit, match=r"lacks 2 weights, such as tts\.feat_out\.bias"):
        speak(TRANSFORMER)


def test_espnets_own_front_end_may_be_asked_for(served, monkeypatch):
    zoo.write_model(TRANSFORMER)
    cleaners = SimpleNamespace(custom_english_cleaners=str.upper)
    monkeypatch.setattr("espnet2.text.cleaner.tacotron_cleaners", cleaners)
    g2p_en = SimpleNamespace(G2p=lambda: {"HI": ["HH", " ", "EY1"]}.get)
    monkeypatch.setattr("espnet2.text.phoneme_tokenizer.g2p_en", g2p_en)
    baseline = Baseline(TRANSFORMER, stock_g2p=True)
    ids = baseline.tts.preprocess_fn("a", {"text": baseline.spell("Hi")})["text"]
    assert [zoo.TOKENS[n] for n in ids] == ["HH", "EY1"]
