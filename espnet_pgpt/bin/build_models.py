"""Build a run's models from their configs, and fetch and load its frozen ones."""

import argparse

from espnet_pgpt.recipe import stage
from espnet_pgpt.recipe.building import build_all
from espnet_pgpt.recipe.options import Options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", required=True, help="such as `ar` and `features`")
    parser.add_argument("--options", nargs="+", required=True, metavar="NAME=VALUE")
    args = parser.parse_args()
    build_all(Options.parse(args.options), args.parts)


if __name__ == "__main__":
    stage.run(main)
