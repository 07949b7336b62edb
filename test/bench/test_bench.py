"""That the benchmark counts what it says. No time is judged here."""

import functools

import pytest
import tiny

from espnet_pgpt.bench import INTERFACES, interfaces, ours, paper_size, peers
from espnet_pgpt.bench.run import report


def test_the_vocoder_is_that_of_the_large_recipe():
    assert "conf/vocos.yaml" in (tiny.ROOT / "egs2/libritts/pgpt1/run.sh").read_text()
    named = tiny.read(paper_size.CONF / "vocos.yaml")
    assert (named["type"], named["weights"]) == (
        paper_size.VOCOS["type"],
        "charactr/vocos-mel-24khz",
    )


def test_the_length_is_forced_and_the_ratios_follow_from_the_figures(
    features, tmp_path, monkeypatch
):
    monkeypatch.setitem(tiny.MODELS["tokenizer"]["speaker_encoder"], "size", 128)  # over n_mels
    for part in ("tokenizer", "ar", "nar"):
        tiny.write(tmp_path / f"train_{part}.yaml", tiny.shrink(f"train_{part}.yaml", part))
    mel = tiny.read(paper_size.CONF / "features.yaml")["mel"]
    tiny.write(tmp_path / "features.yaml", features | {"mel": mel, "acoustic": {"type": "patches"}})
    monkeypatch.setitem(paper_size.VOCOS["backbone"], "num_layers", 1)
    tiny.write(tmp_path / "decode.yaml", {"flow_steps": 1})
    monkeypatch.setattr(paper_size, "write_frontends", lambda *_: None)
    monkeypatch.setattr(ours, "RUNS", 1)
    small = {"hidden_size": 32, "depth": 1, "attention_heads": 1, "text_embedding_size": 16}
    monkeypatch.setattr(peers, "time_f5", functools.partial(peers.time_f5, **small))

    pack = paper_size.write_pack(tmp_path, tmp_path)
    found = ours.measure(pack, "cpu", "float32")
    found |= peers.measure(found)
    assert found["speech_seconds"] == pytest.approx(10, rel=0.1)
    assert list(found["seconds"]) == [
        "prompt",
        "ar_prefix",
        "ar",
        "nar",
        "flow",
        "vocoder",
        "total",
    ]
    assert found["rtf"] == found["seconds"]["total"] / found["speech_seconds"]
    assert found["first_audio_share"] == found["first_audio_seconds"] / found["stream_seconds"]
    assert "sampled_vs_f5" in report(found)
    assert found["total_vs_f5"] == found["f5_seconds"] / found["seconds"]["total"]


def test_a_speed_is_all_of_the_speech_over_all_of_the_time(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(interfaces.time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(interfaces, "SETTLING_SECONDS", 0)

    def system(speed):
        def work(seconds):
            clock[0] += 1 + seconds / speed
            return seconds

        return work

    found = interfaces.race({"ours": system(10), "piper": system(2)}, [5, 15])
    assert found == pytest.approx({"ours": 20 / 4, "piper": 20 / 12, "over_piper": 3})
    assert "| say | short | 5.00 | 1.67 | 3.00 |" in report({"say": {"short": found}})


def test_each_interface_gets_a_short_and_a_long_input(tmp_path, monkeypatch):
    for name, value in {"CALLS": 1, "PARAGRAPH": 2, "SETTLING_SECONDS": 0}.items():
        monkeypatch.setattr(interfaces, name, value)
    monkeypatch.setattr(interfaces.importlib.util, "find_spec", lambda _: None)
    found = interfaces.measure(["say", "stream"], "starter", "cpu", "auto", tmp_path)
    assert [list(own) for own in found.values()] == [["a sentence", "a paragraph"]] * 2
    assert all(hasattr(interfaces.Interfaces, name) for name in INTERFACES)
