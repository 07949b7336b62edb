"""Stopping after the tokenizer if no model could learn to speak from its tokens."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import token_list
from espnet_pgpt.recipe.experiment import Experiment, Steps
from espnet_pgpt.recipe.settings import read_settings
from espnet_pgpt.recipe.stages.models import feature_steps, tokenizer_inputs
from espnet_pgpt.recipe.stamps import Inputs
from espnet_pgpt.recipe.steps import Step
from espnet_pgpt.recipe.training import has_weights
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


@dataclass(eq=False, kw_only=True)
class Check(Step):
    """Its figures are kept and judged on each run, so a second one stops at once."""

    pointer: bool

    def settle(self, place: Path, inputs: Inputs) -> None:
        super().settle(place, inputs)
        figures = read_yaml(place / FIGURES)
        print(*(f"  {line}" for line in describe(figures)), sep="\n", flush=True)
        if found := list(causes(figures, self.pointer)):
            raise InputError(
                "The tokenizer is too poor for the other models to learn from."
                + "".join(f"\n  {cause}" for cause in found)
                + f"\nListen to {place / self.result}. To go on all the same, "
                "pass --check_tokenizer false."
            )


def check_tokenizer(x: Experiment) -> Steps:
    """A pack that is fine-tuned keeps its tokens, and an AR that has begun is past this point."""
    options = x.options
    if not options.check_tokenizer or options.pretrained:
        return
    settings, _ = read_settings(options.ar_config, options.ar_args, False)

    def make(folder: Path) -> None:
        arguments = ["--data", x.raw, "--sets", *options.sets, "--output", folder]
        arguments += ["--text", x["text"] / token_list.TABLE, "--whisper", options.whisper]
        x.launch.parallel(
            folder, "check_tokenizer", *arguments, *tokenizer_inputs(x), gpu=True, jobs=1
        )

    inputs = {"tokenizer": x.tokenizer, "token list": x.symbols, "whisper": options.whisper}
    step = Check(
        "Check the tokenizer",
        inputs=inputs | x.of_sets(audio=x.audio, transcripts=x.transcripts),
        make=make,
        reads=feature_steps(x),
        wanted=lambda: not has_weights(x.place_run("ar")["names"][0]),
        result="resynthesis.wav",
        pointer=bool((settings.get("model_conf") or {}).get("pointer", True)),
        **x.place_output("check", tagged=True, root=options.expdir),
    )
    yield "check", step
