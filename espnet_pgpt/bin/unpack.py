"""Take a pack apart into what each training stage needs to start from it."""

import argparse
from pathlib import Path

from espnet_pgpt.recipe import program
from espnet_pgpt.recipe.unpack import unpack


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a pack's folder, zip or Hub name, or `starter`")
    parser.add_argument("output", type=Path)
    unpack(**vars(parser.parse_args()))


if __name__ == "__main__":
    program.run(main)
