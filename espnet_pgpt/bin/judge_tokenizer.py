"""Show the figures of a tokenizer's check, and fail if they are hopeless."""

import argparse
from pathlib import Path

from espnet_pgpt.recipe import program
from espnet_pgpt.recipe.verdict import judge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pointer", action="store_true", help="the AR needs good alignments")
    judge(**vars(parser.parse_args()))


if __name__ == "__main__":
    program.run(main)
