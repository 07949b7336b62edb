"""That the benchmark counts what it says. No time is judged here."""

import functools

import pytest
import tiny

from espnet_pgpt.bench import ours, paper_size, peers
from espnet_pgpt.bench.run import report
from espnet_pgpt.synthesis.loading import load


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
    monkeypatch.setattr(ours, "MARKS", (30, 60))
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
    shape = found["ar_shape"]
    weights = 2 * (12 * 32**2 + 13 * 32) + 2 * 32 + 2 * 17 * 16 + 64 * (33 + 16)
    cache = 2 * 2 * 32 * (shape["prefix"] + shape["frames"] // 2)
    assert found["ar_step_mb"] == 4 * (weights + cache) / 1e6
    quantized = load(pack, "int8")
    assert ours.step_bytes(quantized, 100) - ours.step_bytes(quantized, 0) == 2 * 2 * 32 * 100
    assert all(name in report(found) for name in ("ar_vs_transformers", "ar_vs_bandwidth_limit"))
    assert found["total_vs_f5"] == max(found["f5_seconds"].values()) / found["seconds"]["total"]
