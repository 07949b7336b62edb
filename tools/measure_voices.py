"""Measure the starter model in the voices of a list, for the figures in the docs.

prosody     the F0 of questions, statements and exclamations, and how length follows the pace
span        the F0's span in every row, beside its recording's
references  speaks from noisy, two-second, telephone and clean prompts, and with no adaptation
telephone   how far a telephone's band in the prompt moves the median F0
"""

import argparse
import functools
from pathlib import Path

import numpy as np
import torch
from scipy.signal import butter, sosfiltfilt

from espnet_pgpt import ParallelGPT
from espnet_pgpt.constants import FRONTEND_FS, FRONTEND_HOP
from espnet_pgpt.data.audio import Samples, read_audio, resample
from espnet_pgpt.data.excerpts import audible, frames_of, levels
from espnet_pgpt.data.lists import Row, read_list
from espnet_pgpt.frontend.f0 import track
from espnet_pgpt.synthesis.speech import Speech

SENTENCES = ["You did", "He has read the letter", "We are leaving in the morning", "It was yours"]
FIXED = "The old bridge was closed, so we took the longer road through the village."
FINAL_FRAMES = 10


def narrow(speech: Speech) -> Samples:
    return resample(speech.samples, speech.fs, FRONTEND_FS)


def trimmed(samples: Samples) -> Samples:
    heard = np.flatnonzero(audible(levels(frames_of(samples, FRONTEND_FS))))
    return samples[heard[0] * FRONTEND_HOP : (heard[-1] + 1) * FRONTEND_HOP]


def end_and_median(samples: Samples) -> tuple[float, float]:
    """Return the median F0 of the last voiced frames, and of all, in semitones."""
    f0, voiced = track(torch.from_numpy(samples))
    semitones = 12 * f0[voiced].log2()
    return float(semitones[-FINAL_FRAMES:].median()), float(semitones.median())


def span_of(samples: Samples) -> float:
    """Return the semitones from the 10th to the 90th percentile of the voiced frames."""
    f0, voiced = track(torch.from_numpy(samples))
    return float(np.ptp(np.quantile(12 * f0[voiced].log2(), [0.1, 0.9])))


def first_of_each(rows: list[Row]) -> list[Row]:
    return list({row.id.split("-")[0]: row for row in reversed(rows)}.values())[::-1]


def through_telephone(samples: Samples) -> Samples:
    return sosfiltfilt(butter(8, [300, 3400], "band", fs=FRONTEND_FS, output="sos"), samples)


def telephone(rows: list[Row], output: Path) -> None:
    model, moves = ParallelGPT.from_pretrained(), []
    for row in rows:
        clean = read_audio(row.prompt, FRONTEND_FS)
        said = (model.say(row.text, (x, FRONTEND_FS)) for x in (clean, through_telephone(clean)))
        moves.append(np.ptp([end_and_median(narrow(speech))[1] for speech in said]))
    near = sum(move <= 3 for move in moves)
    print(f"{near} of {len(rows)} within 3 semitones; the farthest {np.sort(moves)[-3:].round(1)}")


def span(rows: list[Row], output: Path) -> None:
    model = ParallelGPT.from_pretrained()
    voice, rows = functools.cache(model.voice), [row for row in rows if row.recording]
    ours = [span_of(narrow(model.say(row.text, voice(row.prompt)))) for row in rows]
    theirs = [span_of(read_audio(row.recording, FRONTEND_FS)) for row in rows if row.recording]
    print(f"{np.mean(ours):.2f} semitones, and the recordings' {np.mean(theirs):.2f}")
    print(f"over {len(rows)} rows, r = {np.corrcoef(ours, theirs)[0, 1]:.2f}")


def prosody(rows: list[Row], output: Path) -> None:
    model, rises, falls, cries, paces, lengths = ParallelGPT.from_pretrained(), [], [], [], [], []
    for row in first_of_each(rows):
        voice = model.voice(row.prompt)
        for text in SENTENCES:
            said = (narrow(model.say(text + end, voice)) for end in ".?!")
            told, asked, cried = map(end_and_median, said)
            cries.append(cried[1] - told[1])
            rises.append(asked[0] - told[0])
            falls.append(told[0] - told[1])
        phonemes = sum(len(sounds) for _, sounds in model.pronounce(row.prompt_text))
        paces.append(len(trimmed(read_audio(row.prompt, FRONTEND_FS))) / phonemes)
        lengths.append(model.say(FIXED, voice).seconds)
    for name, values in (
        ("question over statement", rises),
        ("statement over its median", falls),
        ("exclamation's median over the statement's", cries),
    ):
        each = np.reshape(values, (-1, len(SENTENCES))).mean(0).round(1)
        print(f"{name}: {np.mean(values):+.1f} semitones; by sentence {each}")
    print(
        f"length against the prompt's time a phoneme: r = {np.corrcoef(paces, lengths)[0, 1]:.2f}"
    )


def references(rows: list[Row], output: Path) -> None:
    """Write a folder for each kind, to be scored against the list's own clean prompts."""
    model, random = ParallelGPT.from_pretrained(), np.random.default_rng(0)
    for row in rows:
        clean = read_audio(row.prompt, FRONTEND_FS)
        prompts = {
            "clean": clean,
            "noise": clean + random.standard_normal(len(clean)) * clean.std() / 10**0.5,
            "two_seconds": trimmed(clean)[: 2 * FRONTEND_FS],
            "telephone": through_telephone(clean),
        }
        voices = {name: model.voice((own, FRONTEND_FS)) for name, own in prompts.items()}
        for name, voice in voices.items():
            model.say(row.text, voice).save(row.output(output / name))
        model.say(row.text, voices["clean"], calibration=0).save(row.output(output / "unadapted"))


def main() -> None:
    measures = {measure.__name__: measure for measure in (prosody, span, references, telephone)}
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
    measures[args.measure](read_list(args.list.resolve()), args.output.resolve())


if __name__ == "__main__":
    main()
