"""Training the HMM aligner on a token dump, and aligning every utterance with it."""

import argparse
import itertools
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import kaldiio
import numpy as np

from espnet_pgpt.align.hmm import FEWEST, Aligner, Chain, Ints
from espnet_pgpt.align.rate import relative_lengths, speaking_rate, time_sounds
from espnet_pgpt.data.tables import Follower, Utterance, iter_data_dir
from espnet_pgpt.data.tokens import token_shape
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import program
from espnet_pgpt.recipe.shards import Results
from espnet_pgpt.text.encoder import TextEncoder
from espnet_pgpt.utils.files import read_yaml, replacing
from espnet_pgpt.utils.progress import announce

TRAINING_UTTERANCES = 20000
RATE_UTTERANCES = 300
FOLDS = 5


def add_inputs(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("--tokens", type=Path, required=True, help="the token dump")
    parser.add_argument("--text", type=Path, required=True, help="the table's text.yaml")
    return parser


class Examples:
    """Gives the symbols and the top tokens of utterances that come in their sets' order."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.encoder = TextEncoder(**read_yaml(args.text))
        self.places = Follower(args.tokens / name / "tokens.scp" for name in args.sets)

    def __call__(self, utterance: Utterance) -> tuple[Ints, Ints]:
        tokens = kaldiio.load_mat(self.places[utterance.id])[:, 0, 0].astype(np.int64)
        return np.array(self.encoder(utterance.text)), tokens


def find_least_fit(
    aligner: Aligner, examples: Sequence[tuple[Chain, Ints]], speakers: Sequence[str]
) -> float:
    """Return the fit below which a text is taken for another recording's, if that can be told.

    An aligner flatters what it learnt from. So each fold, of whole speakers if there are enough, is
    measured without its own counts.
    """
    if len(examples) < FEWEST:
        return -np.inf
    groups = np.unique(speakers, return_inverse=True)[1]
    folds, fits = (groups if groups.max() + 1 >= FOLDS else np.arange(len(groups))) % FOLDS, []
    for fold in range(FOLDS):
        held, counts = list(itertools.compress(examples, folds == fold)), aligner.counts.copy()
        for chain, tokens in held:
            np.subtract.at(counts, (tokens, chain.states[aligner.path(chain, tokens)]), 1)
        fits.append(Aligner.from_counts(counts.clip(0)).own_and_wrong_fits(held))
    own, wrong = map(np.concatenate, zip(*fits, strict=True))
    low, usual = np.quantile(own, [0.2, 0.5])
    middle = float(usual + np.median(wrong)) / 2
    # That is over three deviations of the right texts' fit, though a few among them are wrong.
    return middle if usual - middle > 4 * (usual - low) else -np.inf


def train_aligner(args: argparse.Namespace) -> None:
    read, shape = Examples(args), token_shape(read_yaml(args.tokens / "tokens.yaml"))
    aligner = Aligner(len(read.encoder.ids), shape["codebook_size"])
    if args.pretrained:
        aligner.set_counts(np.load(args.pretrained)["counts"])
    stride = -(-program.set_size(args, args.sets[0]) // TRAINING_UTTERANCES)
    examples, speakers, toneless = [], [], np.array(read.encoder.toneless)
    for utterance in itertools.islice(iter_data_dir(args.data / args.sets[0]), 0, None, stride):
        with suppress(InputError):  # the alignment stage lists the utterance with its reason
            text, tokens = read(utterance)
            examples.append((Chain(toneless[text], len(tokens), read.encoder.marks), tokens))
            speakers.append(utterance.speaker)
    aligner.fit(examples)
    sample = (tokens for _, tokens in examples[:: 1 + len(examples) // RATE_UTTERANCES])
    timed = time_sounds(aligner.counts, sample)
    rate, lengths = speaking_rate(*timed) or 0.0, relative_lengths(*timed)[toneless]
    if (least_fit := find_least_fit(aligner, examples, speakers)) == -np.inf:
        cause = f"{len(examples)} utterances are too few to tell one"
        if len(examples) >= FEWEST:
            cause = "these tokens fit another recording's text about as well as their own"
        announce(f"Wrong transcripts will not be filtered out, as {cause}.")
    counts = aligner.counts[:, (2 * toneless[:, None] + [0, 1]).ravel()]  # tones share their states
    with replacing(args.output / "aligner.npz") as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, counts=counts, least_fit=least_fit, rate=rate, lengths=lengths)


def align_all(args: argparse.Namespace) -> None:
    read, stored = Examples(args), dict(np.load(args.output / "aligner.npz"))
    aligner = Aligner.from_counts(stored["counts"])

    def align(utterance: Utterance) -> Results:
        try:
            text, durations = aligner.align(
                *read(utterance), float(stored["least_fit"]), read.encoder.marks
            )
        except InputError as error:
            return {"skipped": str(error)}
        return {
            "text": " ".join(map(str, text)),
            "durations": " ".join(map(str, durations)),
            "shape": len(text) + int(durations.sum()),
        }

    program.run_job(args, align)
