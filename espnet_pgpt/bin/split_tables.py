"""Deal the lines of tables out to splits, for ESPnet's `--multiple_iterator`."""

import argparse
from pathlib import Path

from espnet_pgpt.recipe import stage
from espnet_pgpt.recipe.splitting import split_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--splits", type=int, required=True)
    parser.add_argument("--output", type=Path, required=True, help="gets a folder for each table")
    args = parser.parse_args()
    for table in args.tables:
        split_table(table, args.output / table.name, args.splits)


if __name__ == "__main__":
    stage.run(main)
