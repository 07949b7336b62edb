"""Dumps of features, predicted mels and tokens. Late imports spare an idle job from torch."""

import argparse
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import kaldiio

from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.tables import Follower, Utterance, iter_data_dir, iter_table
from espnet_pgpt.data.tokens import describe_tokens
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import program, shards
from espnet_pgpt.recipe.shards import Results
from espnet_pgpt.utils.files import read_yaml, require_space, write_yaml

if TYPE_CHECKING:
    from torch import Tensor

    from espnet_pgpt.frontend.extractor import FeatureExtractor
    from espnet_pgpt.tokenizer.model import ParallelTokenizer


def frames_left(args: argparse.Namespace, name: str) -> float:
    frames = sum(int(count) for _, count in iter_table(args.data / name / "utt2num_frames"))
    size = program.set_size(args, name)
    return frames * sum(shards.pending(args.output / name, size).values()) / size


def dump_features(args: argparse.Namespace) -> None:
    """wav2vec 2.0 and BEATs run in bfloat16 where the device has it, which is 3 times as fast."""
    import torch

    from espnet_pgpt.frontend.extractor import FeatureExtractor
    from espnet_pgpt.utils.config import build
    from espnet_pgpt.utils.hardware import has_bfloat16

    extractor = build(FeatureExtractor, read_yaml(args.features_config))
    device = program.job_device(args)
    width = sum(
        frontend.size for role, frontend in extractor.frontends.items() if role != "teacher"
    )
    width += extractor.mel.n_mels * extractor.mel.steps_per_frame
    size = 2 * width * sum(frames_left(args, name) for name in args.sets)
    require_space(args.output, size, "The feature cache, which --cache_features false leaves out,")

    def extract(utterance: Utterance) -> Results:
        speech = torch.from_numpy(read_audio(utterance.audio, extractor.fs)).to(device)
        features = extractor.quickly(speech, has_bfloat16(speech.device))
        return {name: value.half().cpu().numpy() for name, value in features.items()}

    program.run_job(args, extract)


def add_inputs(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    """Add the options of a program that runs the trained tokenizer."""
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--cache", help="holds each set's features; without it they are computed")
    return parser


def feature_reader(
    args: argparse.Namespace, extractor: "FeatureExtractor", names: list[str], device: str
) -> Callable[[Utterance], dict[str, "Tensor"]]:
    """Return what gives the features of utterances in their sets' order, from any cache."""
    import torch

    cache = {
        name: Follower(Path(args.cache, own, f"{name}.scp") for own in args.sets)
        for name in (names if args.cache else [])
    }

    def read(utterance: Utterance) -> dict[str, "Tensor"]:
        if cache:
            stored = {name: kaldiio.load_mat(cache[name][utterance.id]) for name in names}
            return {name: torch.tensor(value, device=device) for name, value in stored.items()}
        speech = torch.from_numpy(read_audio(utterance.audio, extractor.fs))
        return extractor(speech.to(device), names)

    return read


def dump_mels(args: argparse.Namespace) -> None:
    from espnet_pgpt.tasks.tokenizer import TokenizerTask

    device = program.job_device(args)
    tokenizer = TokenizerTask.load(args.checkpoint).to(device)
    read = feature_reader(args, tokenizer.extractor, tokenizer.inputs, device)
    stride = -(-program.set_size(args, args.sets[0]) // args.max_utterances)
    validation = {u.id for name in args.sets[1:] for u in iter_data_dir(args.data / name)}

    def predict(utterance: Utterance) -> Results:
        if utterance.id not in validation and zlib.crc32(utterance.id.encode()) % stride:
            return {}
        mel = tokenizer.reconstruct(read(utterance))
        frames = len(mel) // tokenizer.extractor.mel.steps_per_frame
        return {"mel": mel.half().cpu().numpy(), "wav.scp": utterance.audio, "shape": frames}

    program.run_job(args, predict)


def token_writer(
    tokenizer: "ParallelTokenizer", read: Callable[[Utterance], dict[str, "Tensor"]], output: Path
) -> Callable[[Utterance], Results]:
    """Begin a token dump in `output`, and return what makes an utterance's part of it."""
    import torch

    if tokenizer.token_shape["codebook_size"] > 2**15:
        raise InputError("A token dump holds codebooks of at most 32,768 entries.")
    write_yaml(
        output / "tokens.yaml", describe_tokens(tokenizer.token_shape, tokenizer.fingerprint)
    )

    @torch.no_grad()
    def tokenize(utterance: Utterance) -> Results:
        return {"tokens": tokenizer.tokenize(read(utterance)).short().cpu().numpy()}

    return tokenize


def dump_tokens(args: argparse.Namespace) -> None:
    from espnet_pgpt.tasks.tokenizer import TokenizerTask

    device = program.job_device(args)
    tokenizer = TokenizerTask.load(args.checkpoint).to(device)
    read = feature_reader(args, tokenizer.extractor, tokenizer.inputs, device)
    program.run_job(args, token_writer(tokenizer, read, args.output))
