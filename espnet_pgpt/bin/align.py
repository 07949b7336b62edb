"""Write each utterance's `text` ids, `durations` and `shape`, or why it is skipped."""

import argparse
from pathlib import Path

import kaldiio
import numpy as np

from espnet_pgpt.align.hmm import Aligner, Ints
from espnet_pgpt.data.tables import Follower, Utterance
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import stage
from espnet_pgpt.recipe.shards import Results
from espnet_pgpt.text.encoder import TextEncoder
from espnet_pgpt.utils.files import read_yaml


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


def main() -> None:
    args = add_inputs(stage.job_parser(__doc__)).parse_args()
    read, stored = Examples(args), dict(np.load(args.output / "aligner.npz"))
    aligner = Aligner.from_counts(stored["counts"])

    def align(utterance: Utterance) -> Results:
        try:
            text, durations = aligner.align(*read(utterance), float(stored["least_fit"]))
        except InputError as error:
            return {"skipped": str(error)}
        return {
            "text": " ".join(map(str, text)),
            "durations": " ".join(map(str, durations)),
            "shape": len(text) + int(durations.sum()),
        }

    stage.run_job(args, align)


if __name__ == "__main__":
    stage.run(main)
