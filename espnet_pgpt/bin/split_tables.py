"""Deal the lines of tables out to splits, for ESPnet's `--multiple_iterator`."""

import argparse
from pathlib import Path

from espnet_pgpt.recipe import legacy, stage
from espnet_pgpt.recipe.splitting import split_tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--splits", type=int, required=True)
    parser.add_argument("--output", type=Path, required=True, help="gets a folder for each table")
    args = parser.parse_args()
    legacy.refuse_splits(args.output.parent)
    split_tables(args.tables, args.output, args.splits)


if __name__ == "__main__":
    stage.run(main)
