"""Deal the lines of tables out to splits, in the layout of ESPnet's `--multiple_iterator`.

An id goes to the same split of every table. `espnet2.bin.split_scps` goes by line numbers,
and holds whole tables in memory.
"""

import argparse
import zlib
from contextlib import ExitStack
from pathlib import Path

from espnet_pgpt.data.tables import iter_table
from espnet_pgpt.recipe import stage
from espnet_pgpt.utils.files import write_text, writing


def split_table(table: Path, directory: Path, splits: int) -> None:
    with ExitStack() as stack:
        files = [stack.enter_context(writing(directory / f"split.{n}")) for n in range(splits)]
        for key, value in iter_table(table):
            files[zlib.crc32(key.encode()) % splits].write(f"{key} {value}\n")
    write_text(directory / "num_splits", f"{splits}\n")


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
