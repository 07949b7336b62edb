"""Run a recipe's stages. pgpt.sh calls this with its table of stages and its options."""

import argparse

from espnet_pgpt.recipe import stage
from espnet_pgpt.recipe.driver import run_recipe
from espnet_pgpt.recipe.options import Options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stages", nargs="+", required=True, metavar="NUMBER NAME")
    parser.add_argument("--options", nargs="+", required=True, metavar="NAME=VALUE")
    args = parser.parse_args()
    stages = list(zip(map(int, args.stages[::2]), args.stages[1::2], strict=True))
    run_recipe(stages, Options.parse(args.options))


if __name__ == "__main__":
    stage.run(main)
