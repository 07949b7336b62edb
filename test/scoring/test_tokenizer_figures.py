import pytest
import soundfile
import stages
import tiny

from espnet_pgpt.recipe.verdict import FIGURES, causes
from espnet_pgpt.scoring import tokenizer_check


def test_an_untrained_tokenizer_is_told_from_the_recordings(corpus, pack, tmp_path, monkeypatch):
    monkeypatch.setattr(tokenizer_check, "FEWEST", 2)
    monkeypatch.setattr(tokenizer_check, "HEARD_SECONDS", 1)
    monkeypatch.setattr(tokenizer_check, "MOST_TOKENS", 30)
    places = ["--data", corpus / "raw", *stages.SETS, "--output", tmp_path]
    inputs = [
        "--checkpoint",
        pack.parent / "tokenizer/latest.pth",
        "--text",
        corpus / "phn/text.yaml",
    ]
    stages.run("check_tokenizer", *places, *inputs, "--whisper", "openai/whisper-tiny")
    figures = tiny.read(tmp_path / FIGURES)
    assert figures["recordings_wer"] < 50 < figures["wer"]
    assert "not intelligible" in next(causes(figures, pointer=False))
    assert figures["matched"] == pytest.approx(50, abs=40)
    assert soundfile.info(tmp_path / "resynthesis.wav").duration > 1
