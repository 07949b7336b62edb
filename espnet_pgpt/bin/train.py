"""Train one model with ESPnet's trainer. Any option that is not listed here is ESPnet's."""

import argparse
from pathlib import Path

from espnet_pgpt.recipe import program
from espnet_pgpt.recipe.training import train
from espnet_pgpt.tasks import TASKS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("task", choices=TASKS)
    add("--output_dir", type=Path, required=True)
    add("--sets", nargs=2, default=[], metavar=("TRAIN", "VALID"), help="what a folder SET is")
    add("--shape", metavar="DIR/SET/FILE", help="each utterance's length")
    add("--table", action="append", default=[], metavar="DIR/SET/FILE,NAME,TYPE")
    add("--cache", help="holds each set's features, all of which are read")
    add("--split_size", type=int, default=200_000, help="a larger training set is read in splits")
    for name in ("features", "tokens", "text"):
        add(f"--{name}", type=Path, help=f"the {name}.yaml, for a task that takes one")
    train(*parser.parse_known_args())


if __name__ == "__main__":
    program.run(main)
