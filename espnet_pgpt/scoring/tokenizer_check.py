"""A first score of a trained tokenizer, on a few utterances, before other models rest on it."""

import argparse
import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from espnet_pgpt.align.hmm import Aligner, Chain, Ints
from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.data.audio import Samples, read_audio, resample, write_audio
from espnet_pgpt.data.tables import Utterance, iter_data_dir, iter_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import program
from espnet_pgpt.recipe.dumps import feature_reader
from espnet_pgpt.recipe.verdict import FIGURES, WORST_WER
from espnet_pgpt.scoring.protocol import FS
from espnet_pgpt.tasks.tokenizer import TokenizerTask
from espnet_pgpt.text.encoder import TextEncoder
from espnet_pgpt.utils.files import read_yaml, write_yaml

TRAINING_SECONDS, VALIDATION_SECONDS, ITERATIONS = 1200, 300, 8
"""The speech that a small aligner learns from and is tried on, and its rounds of re-estimation."""

FEWEST = 10
"""Fewer validation utterances cannot tell good alignments from chance."""

HEARD_SECONDS, GAP_SECONDS = 28, 0.3
"""The clips that are resynthesized fill one of Whisper's windows, which is what costs time."""

MOST_TOKENS = 200
"""Whisper may loop on noise."""


class Example(NamedTuple):
    utterance: Utterance
    features: dict[str, Tensor]
    chain: Chain
    tokens: Ints


def sample(args: argparse.Namespace, name: str, seconds: int) -> Iterator[Utterance]:
    """Yield evenly spread utterances of a set, which last about so long in all."""
    frames = sum(int(count) for _, count in iter_table(args.data / name / "utt2num_frames"))
    stride = -(-frames // (seconds * FRAME_RATE))
    return itertools.islice(iter_data_dir(args.data / name), 0, None, stride)


def filling_a_window(examples: Sequence[Example]) -> list[Example]:
    """Take clips in their order while they fit, and at least the shortest."""
    taken, left = list[Example](), float(HEARD_SECONDS)
    for example in examples:
        if (seconds := len(example.tokens) / FRAME_RATE + GAP_SECONDS) <= left:
            taken, left = [*taken, example], left - seconds
    return taken or sorted(examples, key=lambda example: len(example.tokens))[:1]


def joined(clips: Sequence[Samples]) -> Samples:
    return np.concatenate([np.pad(clip, (0, round(GAP_SECONDS * FS))) for clip in clips])


def error_rates(
    name: str, device: str, utterances: Sequence[Utterance], clips: Sequence[Samples]
) -> dict[str, float]:
    """Score the clips in one pass. A hopeless result is checked, and set beside the recordings'."""
    from espnet_pgpt.recordings.recognizer import Whisper
    from espnet_pgpt.scoring.results import language_of
    from espnet_pgpt.scoring.words import align, characters

    whisper, text = Whisper(name, torch.device(device)), " ".join(u.text for u in utterances)
    language = language_of(text)
    split = characters if language == "zh" else whisper.words

    def rate(parts: Sequence[Samples]) -> float:
        heard = " ".join(whisper.transcribe(parts, language, max_new_tokens=MOST_TOKENS))
        errors = sum(edit.kind != "correct" for edit in align(split(text), split(heard)))
        return round(100 * errors / max(1, len(split(text))), 1)

    if (wer := rate([joined(clips)])) <= WORST_WER:
        return {"wer": wer}
    recordings = joined([read_audio(utterance.audio, FS) for utterance in utterances])
    # Whisper sometimes stops where the speaker changes.
    return {"wer": min(wer, rate(clips)), "recordings_wer": rate([recordings])}


@torch.no_grad()
def check_tokenizer(args: argparse.Namespace) -> None:
    """Write the figures, and `resynthesis.wav` to listen to."""
    device, encoder = program.job_device(args), TextEncoder(**read_yaml(args.text))
    tokenizer = TokenizerTask.load_to_run(args.checkpoint).to(device)
    transform = tokenizer.extractor.mel

    def examples(name: str, seconds: int) -> Iterator[Example]:
        # In its own order, as the two sets may be one.
        own = argparse.Namespace(sets=[name], cache=args.cache)
        read = feature_reader(own, tokenizer.extractor, tokenizer.inputs, device)
        for utterance in sample(args, name, seconds):
            features = read(utterance)
            tokens = tokenizer.tokenize(features)[:, 0, 0].cpu().numpy()
            with suppress(InputError):  # the alignment stage lists the utterance with its reason
                chain = Chain(np.array(encoder(utterance.text)), len(tokens), encoder.marks)
                yield Example(utterance, features, chain, tokens)

    if not (held := list(examples(args.sets[-1], VALIDATION_SECONDS))):
        raise InputError(f"No transcript of {args.sets[-1]} can be read and fits its recording.")
    figures: dict[str, float] = {"utterances": len(held)}
    if len(held) >= FEWEST:
        aligner = Aligner(len(encoder.ids), tokenizer.token_shape["codebook_size"])
        known = [(e.chain, e.tokens) for e in examples(args.sets[0], TRAINING_SECONDS)]
        aligner.fit(known, ITERATIONS)
        figures["matched"] = round(100 * aligner.matched([(e.chain, e.tokens) for e in held]), 1)

    english = [example for example in held if example.utterance.text.isascii()]
    heard = filling_a_window(english or held)  # of one language
    torch.manual_seed(0)
    mels = (tokenizer.reconstruct(example.features) for example in heard)
    speech = (transform.to(device).griffin_lim(mel).cpu().numpy() for mel in mels)
    clips = [resample(samples, transform.fs, FS) for samples in speech]
    write_audio(args.output / "resynthesis.wav", np.nan_to_num(joined(clips)).clip(-1, 1), FS)
    if args.whisper:
        figures |= error_rates(args.whisper, device, [e.utterance for e in heard], clips)
    write_yaml(args.output / FIGURES, figures)
