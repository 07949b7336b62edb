"""Write data/{train,dev,test} from Emilia, and data/filtered with what is left out."""

import argparse
from pathlib import Path

from espnet_pgpt.recipe import preparation, stage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument(
        "--languages", nargs="+", type=str.lower, choices=["en", "zh"], default=["en", "zh"]
    )
    parser.add_argument(
        "--held_out", type=int, default=100, help="speakers a language, for dev and test"
    )
    preparation.prepare_emilia(**vars(parser.parse_args()))


if __name__ == "__main__":
    stage.run(main)
