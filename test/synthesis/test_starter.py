"""The bundled model, with the real wav2vec 2.0."""

import tiny
import torch
from torchaudio.functional import edit_distance

from espnet_pgpt import ParallelGPT
from espnet_pgpt.scoring.judges import Judges


def test_it_fits_in_the_package():
    files = (tiny.ROOT / "espnet_pgpt/starter").rglob("*")
    assert 1e6 < sum(file.stat().st_size for file in files) < 40e6


def test_the_built_in_voice_is_understood():
    text = "Good morning, and welcome. We will walk down to the river."
    speech = ParallelGPT.from_pretrained().say(text)
    judges = Judges("openai/whisper-base", torch.device("cpu"))
    heard = judges.transcribe([speech.samples])[0]
    assert edit_distance(judges.words(text), judges.words(heard)) <= 4, heard
