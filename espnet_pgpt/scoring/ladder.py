"""Oracle resynthesis: each model is given ground-truth input, to find which loses most."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import torch

from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.lists import Row
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.outputs import save_speech
from espnet_pgpt.synthesis.rendering import Renderer
from espnet_pgpt.synthesis.row_folder import row_folder
from espnet_pgpt.utils.progress import progress

FOLDERS = ("1_recording", "2_true_mel", "3_true_tokens", "4_true_top_tokens", "5_text")


def write_ladder(model: ParallelGPT, rows: Sequence[Row], directory: Path, seed: int) -> None:
    """Write a folder of `<id>.wav` for each condition. The voice is always the row's prompt."""
    if lacking := [row.id for row in rows if row.recording is None]:
        raise InputError(f"{lacking[0]}: oracle resynthesis needs a target wav in every row.")
    synthesizer, decoding = model.synthesizer, model.synthesizer.settings(residual=1.0)
    with ExitStack() as stack, progress(len(rows), "ladder") as bar:
        folders = [stack.enter_context(row_folder(rows, directory / name)) for name in FOLDERS]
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
            for name, folder, samples in zip(FOLDERS, folders, clips, strict=True):
                place = folder.place(row.output(directory / name))
                save_speech(place, samples, model.fs, synthetic=name != FOLDERS[0])
            bar.update()
