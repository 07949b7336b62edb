"""Oracle resynthesis: each model is given ground-truth input, to find which loses most."""

from collections.abc import Sequence
from pathlib import Path

import torch

from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.lists import Row
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.rendering import Renderer
from espnet_pgpt.synthesis.row_folder import RowFolder
from espnet_pgpt.utils.progress import progress

FOLDERS = ("1_recording", "2_true_mel", "3_true_tokens", "4_true_top_tokens", "5_text")


def write_ladder(model: ParallelGPT, rows: Sequence[Row], directory: Path, seed: int) -> None:
    """Write a folder of `<id>.wav` for each condition. The voice is always the row's prompt."""
    if lacking := [row.id for row in rows if row.recording is None]:
        raise InputError(f"{lacking[0]}: oracle resynthesis needs a target wav in every row.")
    folders = [RowFolder(rows, directory / name) for name in FOLDERS]
    synthesizer, decoding = model.synthesizer, model.synthesizer.decoding
    with progress(len(rows), "ladder") as bar:
        for row in rows:
            assert row.recording
            speech = torch.from_numpy(read_audio(row.recording, model.fs))
            voice = model.voice(row.prompt)
            tokens, mel, register = synthesizer.analyse(speech)
            completed = synthesizer.complete(tokens[..., : synthesizer.ar.depth], voice, decoding)
            renderer = Renderer(synthesizer, voice, decoding, seed)
            oracles = [
                speech,
                renderer.polish(renderer.vocode(mel, synthesizer.f0(tokens, register))),
                renderer.render(tokens),
                renderer.render(completed),
            ]
            clips = [oracle.cpu().numpy() for oracle in oracles]
            clips.append(model.say(row.text, voice, seed).samples)
            for folder, samples in zip(folders, clips, strict=True):
                folder.save(row, samples, model.fs, synthetic=folder is not folders[0])
            bar.update()
    for folder in folders:
        folder.finish()
