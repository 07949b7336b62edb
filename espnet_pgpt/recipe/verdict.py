"""Stopping after the tokenizer if no model could learn to speak from its tokens."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_yaml

FIGURES = "figures.yaml"

WORST_WER, LEAST_LOSS = 70, 40
"""A resynthesis is hopeless above this WER, if that is so many points above the recordings'."""

LEAST_MATCHED = 70
"""The percentage of utterances that must fit their own text better than another. Chance is 50."""


def describe(figures: Mapping[str, float]) -> Iterator[str]:
    if "wer" in figures:
        recordings = figures.get("recordings_wer")
        beside = "" if recordings is None else f", and {recordings:.0f}% for the recordings"
        yield f"resynthesis: a WER of {figures['wer']:.0f}%{beside}"
    count = f"{figures['utterances']} validation utterances"
    if "matched" in figures:
        yield f"alignment: {figures['matched']:.0f}% of {count} fit their own text best of two"
    else:
        yield f"alignment: not scored, as {count} are too few"


def causes(figures: Mapping[str, float], pointer: bool) -> Iterator[str]:
    if figures.get("wer", 0) > max(WORST_WER, figures.get("recordings_wer", 0) + LEAST_LOSS):
        yield (
            "Its resynthesis is not intelligible. Train it for longer, and see in TensorBoard "
            "whether mel_loss still falls and whether a codebook's usage has collapsed."
        )
    if pointer and figures.get("matched", 100) < LEAST_MATCHED:
        yield (
            "The first stream's tokens do not tell which text was said, so the AR's pointer would "
            "learn from wrong alignments. See that the transcripts belong to the recordings, and "
            "that this stream reads a speech model and trains with `phonetic: true`."
        )


def judge(folder: Path, pointer: bool) -> None:
    figures = read_yaml(folder / FIGURES)
    print(*(f"  {line}" for line in describe(figures)), sep="\n", flush=True)
    if found := list(causes(figures, pointer)):
        raise InputError(
            "The tokenizer is too poor for the other models to learn from."
            + "".join(f"\n  {cause}" for cause in found)
            + f"\nListen to {folder}/resynthesis.wav. To go on all the same, "
            "pass --check_tokenizer false."
        )
