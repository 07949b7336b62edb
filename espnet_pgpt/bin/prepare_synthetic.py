"""Synthesize a small corpus in eight voices, and write data/{train,dev,test} for it."""

import argparse
from pathlib import Path

from espnet_pgpt.data.corpora.sets import write_sets
from espnet_pgpt.recipe import program
from espnet_pgpt.recipe.synthetic import make_corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="where the audio goes")
    parser.add_argument("output", type=Path)
    parser.add_argument("--sentences", type=int, default=12, help="for training, in each voice")
    args = parser.parse_args()
    sets = make_corpus(args.corpus, {"train": args.sentences, "dev": 2, "test": 2})
    write_sets(args.corpus, args.output, sets)


if __name__ == "__main__":
    program.run(main)
