"""Oracle resynthesis: each model is given ground-truth input, to find which loses most."""

from collections.abc import Sequence
from pathlib import Path

import torch

from espnet_pgpt.data.audio import read_audio, write_audio
from espnet_pgpt.data.lists import Row
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.synthesizer import seeded
from espnet_pgpt.utils.progress import progress


def write_ladder(model: ParallelGPT, rows: Sequence[Row], directory: Path, seed: int) -> None:
    """Write a folder of `<id>.wav` for each condition. The voice is always the row's prompt."""
    synthesizer, decoding = model.synthesizer, model.synthesizer.decoding
    with progress(len(rows), "ladder") as bar:
        for row in rows:
            if row.recording is None:
                raise InputError(f"{row.id}: the ladder needs a target wav in every row.")
            speech = torch.from_numpy(read_audio(row.recording, model.fs))
            voice = model.voice(row.prompt)
            (tokens,), (mel,) = synthesizer.tokenize(speech)
            completed = synthesizer.complete(tokens[..., : synthesizer.ar.depth], voice, decoding)
            with seeded(seed, synthesizer.device):
                oracles = {
                    "1_recording": speech,
                    "2_true_mel": synthesizer.vocode(mel, tokens),
                    "3_true_tokens": synthesizer.render(tokens, voice, decoding),
                    "4_true_top_tokens": synthesizer.render(completed, voice, decoding),
                }
            for name, samples in oracles.items():
                write_audio(row.output(directory / name), samples.cpu().numpy(), model.fs)
            model.say(row.text, voice, seed).save(row.output(directory / "5_text"))
            bar.update()
