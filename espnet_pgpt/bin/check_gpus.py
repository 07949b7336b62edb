"""Run the kinds of operation that training needs on each of so many GPUs."""

import argparse

from espnet_pgpt.recipe import program
from espnet_pgpt.utils.hardware import check_gpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    check_gpus(parser.parse_args().count)


if __name__ == "__main__":
    program.run(main)
