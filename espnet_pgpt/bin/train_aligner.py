"""Train the aligner on a sample of the first set, and write `aligner.npz`."""

import itertools
from contextlib import suppress
from pathlib import Path

import numpy as np

from espnet_pgpt.align.hmm import Aligner, Chain
from espnet_pgpt.bin.align import Examples, add_inputs
from espnet_pgpt.data.tables import iter_data_dir
from espnet_pgpt.data.tokens import token_shape
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import stage
from espnet_pgpt.utils.files import read_yaml, replacing

TRAINING_UTTERANCES = 20000


def main() -> None:
    parser = add_inputs(stage.sets_parser(__doc__))
    parser.add_argument("--pretrained", type=Path, help="an aligner.npz to start from")
    args = parser.parse_args()
    read, shape = Examples(args), token_shape(read_yaml(args.tokens / "tokens.yaml"))
    aligner = Aligner(len(read.encoder.ids), shape["codebook_size"])
    if args.pretrained:
        aligner.set_counts(np.load(args.pretrained)["counts"])
    stride, examples = -(-stage.set_size(args, args.sets[0]) // TRAINING_UTTERANCES), []
    for utterance in itertools.islice(iter_data_dir(args.data / args.sets[0]), 0, None, stride):
        with suppress(InputError):  # the alignment stage lists the utterance with its reason
            text, tokens = read(utterance)
            examples.append((Chain(text, len(tokens)), tokens))
    aligner.fit(examples)
    with replacing(args.output / "aligner.npz") as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, counts=aligner.counts, least_fit=aligner.least_fit(examples))


if __name__ == "__main__":
    stage.run(main)
