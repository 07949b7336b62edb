"""Measure the starter model in each speaker's first prompt of a list, for the figures in the docs.

prosody     the final F0 of questions and statements, and how length follows the prompt's pace
references  scores when the prompt has white noise 10 dB below it, or is cut to two seconds
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import torch

from espnet_pgpt import ParallelGPT
from espnet_pgpt.cli.main import main as pgpt
from espnet_pgpt.constants import FRONTEND_FS, FRONTEND_HOP
from espnet_pgpt.data.audio import Samples, read_audio
from espnet_pgpt.data.excerpts import audible, frames_of, levels
from espnet_pgpt.data.lists import Row, read_list, write_list
from espnet_pgpt.frontend.f0 import track

SENTENCES = ["You did", "He has read the letter", "We are leaving in the morning", "It was yours"]
FIXED = "The old bridge was closed, so we took the longer road through the village."
FINAL_FRAMES = 10


def trimmed(samples: Samples) -> Samples:
    heard = np.flatnonzero(audible(levels(frames_of(samples, FRONTEND_FS))))
    return samples[heard[0] * FRONTEND_HOP : (heard[-1] + 1) * FRONTEND_HOP]


def end_and_median(samples: Samples) -> tuple[float, float]:
    """Return the median F0 of the last voiced frames, and of all, in semitones."""
    f0, voiced = track(torch.from_numpy(samples))
    semitones = 12 * f0[voiced].log2()
    return float(semitones[-FINAL_FRAMES:].median()), float(semitones.median())


def prosody(rows: list[Row], output: Path) -> None:
    model, rises, falls, paces, lengths = ParallelGPT.from_pretrained(), [], [], [], []
    for row in rows:
        voice = model.voice(row.prompt)
        for text in SENTENCES:
            told, asked = (end_and_median(model.say(text + end, voice).samples) for end in ".?")
            rises.append(asked[0] - told[0])
            falls.append(told[0] - told[1])
        phonemes = sum(len(sounds) for _, sounds in model.pronounce(row.prompt_text))
        paces.append(len(trimmed(read_audio(row.prompt, FRONTEND_FS))) / phonemes)
        lengths.append(model.say(FIXED, voice).seconds)
    for name, values in (("question over statement", rises), ("statement over its median", falls)):
        each = np.reshape(values, (-1, len(SENTENCES))).mean(0).round(1)
        print(f"{name}: {np.mean(values):+.1f} semitones; by sentence {each}")
    print(
        f"length against the prompt's time a phoneme: r = {np.corrcoef(paces, lengths)[0, 1]:.2f}"
    )


def references(rows: list[Row], output: Path) -> None:
    random = np.random.default_rng(0)
    changes = {
        "noise": lambda x: x + random.standard_normal(len(x)) * x.std() / 10**0.5,
        "two_seconds": lambda x: trimmed(x)[: 2 * FRONTEND_FS],
        "clean": lambda x: x,
    }
    for name, change in changes.items():
        own = [replace(row, prompt=output / f"{name}-{n}.wav") for n, row in enumerate(rows)]
        for old, new in zip(rows, own, strict=True):
            samples = change(read_audio(old.prompt, FRONTEND_FS))
            soundfile.write(new.prompt, samples, FRONTEND_FS, "FLOAT")
        write_list(output / "list", [replace(row, recording=None) for row in own])
        pgpt(["decode", str(output / "list"), "-o", str(output / name)])
    folders = [str(output / name) for name in changes]  # all are scored against the clean prompts
    pgpt(
        ["score", str(output / "list"), *folders, "--no-dnsmos", "--whisper", "openai/whisper-tiny"]
    )


def main() -> None:
    measures = {measure.__name__: measure for measure in (prosody, references)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("list", type=Path, help="with ids that begin with `<speaker>-`")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    if any(args.output.glob("*")):
        parser.error(f"{args.output} is not empty. Name a new folder.")
    args.output.mkdir(parents=True, exist_ok=True)
    first: dict[str, Row] = {}
    for row in read_list(args.list.resolve()):
        first.setdefault(row.id.split("-")[0], row)
    measures[args.measure](list(first.values()), args.output.resolve())


if __name__ == "__main__":
    main()
