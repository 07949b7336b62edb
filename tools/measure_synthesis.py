"""Measure the starter model on a list's texts and prompts, for the figures in the docs.

hard       test/hard_sentences.txt, in the list's voices by turn
long       500 words of the list's texts as a chapter and one by one, in its first voice
precision  float32 against int8+bfloat16, over several seeds
stream     `stream` against whole sentences
parts      the model against itself without its NAR, acoustic tokens, prompt or history

Any further options go to `pgpt score`.
"""

import argparse
import itertools
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile

from espnet_pgpt import ParallelGPT
from espnet_pgpt.data.lists import Row, read_list, write_list
from espnet_pgpt.synthesis import speaking
from espnet_pgpt.synthesis.speech import Speech

PGPT = Path(sys.executable).with_name("pgpt")
QUICK = ["--no-distill-mos", "--no-dnsmos", "--whisper", "openai/whisper-base"]
SEEDS = 3
CLIP_SENTENCES = 3
"""So many sentences are scored as one clip, which fits Whisper's window."""


def pgpt(command: str, *arguments: object) -> None:
    more = sys.argv[4:] if command == "score" else []
    subprocess.run([PGPT, command, *map(str, arguments), *more], check=True)


def hard(rows: list[Row], output: Path) -> None:
    texts = (Path(__file__).parents[1] / "test/hard_sentences.txt").read_text().splitlines()
    pairs = enumerate(zip(texts, itertools.cycle(rows)))
    write_list(output / "list", [Row(str(n), "", row.prompt, text) for n, (text, row) in pairs])
    pgpt("decode", output / "list", "-o", output / "hard")
    pgpt("score", output / "list", output / "hard", "--no-dnsmos", "-o", output)


def score_clips(
    name: str, pieces: list[tuple[str, np.ndarray]], fs: int, prompt: Path, output: Path
) -> None:
    rows = []
    (output / name).mkdir(exist_ok=True)
    for number, clip in enumerate(itertools.batched(pieces, CLIP_SENTENCES)):
        texts, samples = zip(*clip, strict=True)
        rows.append(Row(str(number), "", prompt, " ".join(texts)))
        soundfile.write(rows[-1].output(output / name), np.concatenate(samples), fs)
    write_list(output / f"{name}.lst", rows)
    pgpt("score", output / f"{name}.lst", output / name, *QUICK)


def long(rows: list[Row], output: Path) -> None:
    totals = itertools.accumulate(len(row.text.split()) for row in rows)
    texts = [row.text for row, total in zip(rows, totals, strict=True) if total <= 510]
    prompt, chapter, wav, srt = (
        rows[0].prompt,
        *(output / f"long.{e}" for e in ("txt", "wav", "srt")),
    )
    chapter.write_text("\n\n".join(texts))
    pgpt("say", "-f", chapter, "--ref", prompt, "-o", wav, "--subtitles", srt)

    cues = re.findall(r"(\d+):(\d+):([\d,]+) --> .*\n(.*)", srt.read_text())
    starts = [3600 * int(h) + 60 * int(m) + float(s.replace(",", ".")) for h, m, s, _ in cues]
    samples, fs = soundfile.read(wav)
    clips = np.split(samples, [round(fs * (t - 0.1)) for t in starts[1:]])
    pieces = [(cue[3], clip) for cue, clip in zip(cues, clips, strict=True)]
    score_clips("chapter", pieces, fs, prompt, output)

    singles = [Row(str(n), "", prompt, text) for n, text in enumerate(texts)]
    write_list(output / "list", singles)
    pgpt("decode", output / "list", "-o", output / "wavs")
    said = [(row.text, soundfile.read(row.output(output / "wavs"))[0]) for row in singles]
    score_clips("single", said, fs, prompt, output)


def precision(rows: list[Row], output: Path) -> None:
    folders, pooled = [output / "int8+bfloat16", output / "float32"], []
    for seed in range(SEEDS):
        own = [replace(row, id=f"{seed}-{row.id}", recording=None) for row in rows]
        write_list(output / "list", own)
        for folder in folders:
            pgpt(
                "decode", output / "list", "--seed", seed, "--precision", folder.name, "-o", folder
            )
        pooled += own
    write_list(output / "list", pooled)
    pgpt("score", output / "list", *folders, *QUICK, "-o", output)


def stream(rows: list[Row], output: Path) -> None:
    model, folders = ParallelGPT.from_pretrained(), [output / "chunks", output / "whole"]
    for row in rows:
        voice = model.voice(row.prompt)
        for folder, chunked in zip(folders, (True, False), strict=True):
            Speech.join(model.stream(row.text, voice, chunked=chunked)).save(row.output(folder))
    write_list(output / "list", [replace(row, recording=None) for row in rows])
    pgpt("score", output / "list", *folders, "-o", output)


def parts(rows: list[Row], output: Path) -> None:
    """In place of its own prompt, the AR gets that of the row half the list away."""
    model, request_for = ParallelGPT.from_pretrained(), speaking.request_for
    voices = [model.voice(row.prompt) for row in rows]
    for number, (row, voice) in enumerate(zip(rows, voices, strict=True)):
        said = {
            "all": model.say(row.text, voice),
            "no_acoustic": model.say(row.text, voice, residual=0),
            "no_history": model.say(row.text, voice, history=(0, 0), f0_history=0),
        }
        with patch.object(model.synthesizer, "complete", lambda tokens, *_: tokens):
            said["no_nar"] = model.say(row.text, voice)
        other = voices[number - len(rows) // 2].prompt(model.synthesizer.ar.prompt_frames)
        with patch.object(
            speaking, "request_for", lambda *job, own=other: replace(request_for(*job), prompt=own)
        ):
            said["no_prompt"] = model.say(row.text, voice)
        for name, speech in said.items():
            speech.save(row.output(output / name))
    write_list(output / "list", [replace(row, recording=None) for row in rows])
    pgpt("score", output / "list", *(output / name for name in said), "-o", output)


def main() -> None:
    measures = {measure.__name__: measure for measure in (hard, long, precision, stream, parts)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("list", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args(sys.argv[1:4])
    if any(args.output.glob("*")):
        parser.error(f"{args.output} is not empty. Name a new folder.")
    args.output.mkdir(parents=True, exist_ok=True)
    measures[args.measure](read_list(args.list.resolve()), args.output)


if __name__ == "__main__":
    main()
