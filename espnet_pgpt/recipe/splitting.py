"""Dealing the lines of tables out to splits, in the layout of ESPnet's `--multiple_iterator`.

An id goes to the same split of every table. `espnet2.bin.split_scps` goes by line numbers,
and holds whole tables in memory.
"""

import zlib
from contextlib import ExitStack
from pathlib import Path

from espnet_pgpt.data.tables import iter_table
from espnet_pgpt.utils.files import write_text, writing


def split_table(table: Path, directory: Path, splits: int) -> None:
    with ExitStack() as stack:
        files = [stack.enter_context(writing(directory / f"split.{n}")) for n in range(splits)]
        for key, value in iter_table(table):
            files[zlib.crc32(key.encode()) % splits].write(f"{key} {value}\n")
    write_text(directory / "num_splits", f"{splits}\n")
