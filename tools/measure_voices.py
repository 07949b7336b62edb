"""Measure the starter model in the voices of a list, for the figures in the docs.

prosody     the F0 of questions, statements and exclamations, and how length follows the pace
control     what SSML does to one word, and how far a paragraph's sentences differ in level
span        the F0's span in every row, beside its recording's
references  similarity from clean, two-second and noisy prompts, and with no adaptation
length      similarity from five seconds, and from up to a minute, of a speaker's other clips
treble      the level from 8 to 11 kHz over that from 4 to 8, beside each full-band prompt's
telephone   how far a telephone's band in the prompt moves the median F0
"""

import argparse
import functools
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from scipy.signal import butter, sosfiltfilt, welch
from torch.nn.functional import normalize

from espnet_pgpt import ParallelGPT
from espnet_pgpt.constants import FRONTEND_FS, FRONTEND_HOP
from espnet_pgpt.data.audio import Samples, read_audio, resample
from espnet_pgpt.data.excerpts import audible, frames_of, levels
from espnet_pgpt.data.lists import Row, read_list
from espnet_pgpt.frontend.campplus import CamPlusPlus
from espnet_pgpt.frontend.f0 import track
from espnet_pgpt.synthesis.mastering import loudness_of
from espnet_pgpt.synthesis.speech import Speech

SENTENCES = ["You did", "He has read the letter", "We are leaving in the morning", "It was yours"]
FIXED = "The old bridge was closed, so we took the longer road through the village."
FINAL_FRAMES = 10
NOISE_DECIBELS = -10
FULL_BAND = -20
"""The treble of a prompt that has any is above so many decibels."""

type Embed = Callable[[Samples], Samples]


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


def by_speaker(rows: list[Row]) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.id.split("-")[0]].append(row)
    return list(groups.values())


def through_telephone(samples: Samples) -> Samples:
    return sosfiltfilt(butter(8, [300, 3400], "band", fs=FRONTEND_FS, output="sos"), samples)


def telephone(rows: list[Row], embed: Embed) -> None:
    model, moves = ParallelGPT.from_pretrained(), []
    for row in rows:
        clean = read_audio(row.prompt, FRONTEND_FS)
        said = (model.say(row.text, (x, FRONTEND_FS)) for x in (clean, through_telephone(clean)))
        moves.append(np.ptp([end_and_median(narrow(speech))[1] for speech in said]))
    near = sum(move <= 3 for move in moves)
    print(f"{near} of {len(rows)} within 3 semitones; the farthest {np.sort(moves)[-3:].round(1)}")


def span(rows: list[Row], embed: Embed) -> None:
    model = ParallelGPT.from_pretrained()
    voice, rows = functools.cache(model.voice), [row for row in rows if row.recording]
    ours = [span_of(narrow(model.say(row.text, voice(row.prompt)))) for row in rows]
    theirs = [span_of(read_audio(row.recording, FRONTEND_FS)) for row in rows if row.recording]
    print(f"{np.mean(ours):.2f} semitones, and the recordings' {np.mean(theirs):.2f}")
    print(f"over {len(rows)} rows, r = {np.corrcoef(ours, theirs)[0, 1]:.2f}")


def prosody(rows: list[Row], embed: Embed) -> None:
    model, rises, falls, cries, paces, lengths = ParallelGPT.from_pretrained(), [], [], [], [], []
    for row, *_ in by_speaker(rows):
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


def control(rows: list[Row], embed: Embed) -> None:
    model, figures = ParallelGPT.from_pretrained(), defaultdict(list)

    def word(speech: Speech) -> Samples:
        _, start, end = speech.words[-4]
        return narrow(speech)[round(start * FRONTEND_FS) : round(end * FRONTEND_FS)]

    for row, *_ in by_speaker(rows):
        voice, marked = model.voice(row.prompt), FIXED.replace("road", "<prosody {}>road</prosody>")
        plain, high, slow = (
            model.say(f"<speak>{marked.format(own)}</speak>", voice)
            for own in ('rate="100%"', 'pitch="+4st"', 'rate="50%"')
        )
        figures["+4st, semitones"] += [
            end_and_median(word(high))[1] - end_and_median(word(plain))[1]
        ]
        figures["+4st, times the sentence's length"] += [high.seconds / plain.seconds]
        figures["50%, times the word's length"] += [len(word(slow)) / len(word(plain))]
        said = model.stream(". ".join(["No", *SENTENCES, FIXED]), voice, chunked=False)
        levels = [loudness_of(torch.from_numpy(own.samples), own.fs) for own in said]
        figures["a paragraph's range, dB"] += [np.ptp(levels)]
    for name, values in figures.items():
        print(f"{name}: {np.mean(values):.2f}, from {min(values):.2f} to {max(values):.2f}")


def references(rows: list[Row], embed: Embed, *backgrounds: Path) -> None:
    model, random = ParallelGPT.from_pretrained(), np.random.default_rng(0)
    sounds = {path.stem: read_audio(path, FRONTEND_FS) for path in backgrounds}
    found = defaultdict(list)
    for row in rows:
        clean, target = (read_audio(path, FRONTEND_FS) for path in (row.prompt, row.recording))
        level, size = clean.std() * 10 ** (NOISE_DECIBELS / 20), len(clean)
        noises = {"white noise": random.standard_normal(size)}
        for name, sound in sounds.items():
            noises[name] = sound.take(random.integers(len(sound)) + np.arange(size), mode="wrap")
        prompts = {"clean": clean, "two seconds": trimmed(clean)[: 2 * FRONTEND_FS]}
        prompts |= {name: clean + noise * level / noise.std() for name, noise in noises.items()}
        voices = {name: model.voice((own, FRONTEND_FS)) for name, own in prompts.items()}
        said = {name: model.say(row.text, voice) for name, voice in voices.items()}
        said["no adaptation"] = model.say(row.text, voices["clean"], calibration=0)
        both = np.stack([embed(clean), embed(target)])
        for name, speech in said.items():
            found[name].append(both @ embed(narrow(speech)))
    for name, pairs in found.items():
        print("{}: {:.3f} to the prompt, {:.3f} to the target".format(name, *np.mean(pairs, 0)))


def length(rows: list[Row], embed: Embed) -> None:
    """Each speaker's first two rows are said."""
    model, found, lengths = ParallelGPT.from_pretrained(), defaultdict(list), []
    for own in by_speaker(rows):
        clips = {path for row in own for path in (row.prompt, row.recording)}
        others = sorted(clips - {row.recording for row in own[:2]}, key=str)
        heard = np.concatenate([read_audio(path, FRONTEND_FS) for path in others])
        lengths.append(min(60, len(heard) // FRONTEND_FS))
        for seconds in (5, 60):
            voice = model.voice((heard[: seconds * FRONTEND_FS], FRONTEND_FS))
            for row in own[:2]:
                target = embed(read_audio(row.recording, FRONTEND_FS))
                found[seconds].append(target @ embed(narrow(model.say(row.text, voice))))
    print(f"to the target: {np.mean(found[5]):.3f} from 5 seconds,", end=" ")
    print(f"{np.mean(found[60]):.3f} from {min(lengths)} to {max(lengths)}")


def treble(rows: list[Row], embed: Embed) -> None:
    model, gaps = ParallelGPT.from_pretrained(), defaultdict(list)

    def level(samples: Samples) -> float:
        kilohertz, power = welch(samples, model.fs / 1000)
        high, low = (power[(a < kilohertz) & (kilohertz < b)].sum() for a, b in ((8, 11), (4, 8)))
        return 10 * np.log10(high / low)

    for row, *_ in by_speaker(rows):
        if (own := level(read_audio(row.prompt, model.fs))) > FULL_BAND:
            gaps["ours"].append(level(model.say(row.text, row.prompt).samples) - own)
            gaps["the recording's"].append(level(read_audio(row.recording, model.fs)) - own)
    for name, values in gaps.items():
        print(f"{name}, in decibels over each prompt's: {np.round(values, 1)}")


def main() -> None:
    each = prosody, control, span, references, length, treble, telephone
    measures = {measure.__name__: measure for measure in each}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("list", type=Path, help="with ids that begin with `<speaker>-`")
    parser.add_argument("--speaker-model", metavar="FILE", help="in WeSpeaker's ONNX form")
    parser.add_argument("--music", type=Path, nargs="+", default=[], help="for `references`")
    args = parser.parse_args()
    if args.measure in ("references", "length") and not args.speaker_model:
        parser.error(f"`{args.measure}` needs --speaker-model.")
    judge = args.speaker_model and CamPlusPlus(args.speaker_model)

    def embed(samples: Samples) -> Samples:
        return normalize(judge(torch.from_numpy(samples)))[0].numpy()

    measures["references"] = lambda *given: references(*given, *args.music)
    measures[args.measure](read_list(args.list.resolve()), embed)


if __name__ == "__main__":
    main()
