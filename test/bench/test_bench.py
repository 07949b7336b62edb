"""That the benchmark counts what it says. No time is judged here."""

import functools

import pytest
import tiny

from espnet_pgpt.bench import ours, paper_size, peers
from espnet_pgpt.bench.run import report


def test_the_length_is_forced_and_the_ratios_follow_from_the_figures(
    features, tmp_path, monkeypatch
):
    for part in tiny.MODELS:
        tiny.write(tmp_path / f"train_{part}.yaml", tiny.shrink(f"train_{part}.yaml", part))
    tiny.write(tmp_path / "features.yaml", features | {"acoustic": {"type": "pitch"}})
    tiny.write(tmp_path / "decode.yaml", {"flow_steps": 1})
    monkeypatch.setattr(paper_size, "write_frontends", lambda *_: None)
    monkeypatch.setattr(ours, "MARKS", (30, 60))
    monkeypatch.setattr(ours, "RUNS", 1)
    small = {"hidden_size": 32, "depth": 1, "attention_heads": 1, "text_embedding_size": 16}
    monkeypatch.setattr(peers, "time_f5", functools.partial(peers.time_f5, **small))

    found = ours.measure(paper_size.write_pack(tmp_path, tmp_path), "cpu", "float32")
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
    shape = found["ar_shape"]
    weights = 2 * (12 * 32**2 + 13 * 32) + 2 * 32 + 2 * 17 * 16
    cache = 2 * 2 * 32 * (shape["prefix"] + shape["frames"] // 2)
    assert found["ar_step_mb"] == 4 * (weights + cache) / 1e6
    assert all(name in report(found) for name in ("ar_vs_transformers", "ar_vs_bandwidth_limit"))
    assert found["total_vs_f5"] == max(found["f5_seconds"].values()) / found["seconds"]["total"]
