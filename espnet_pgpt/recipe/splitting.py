"""Dealing the lines of tables out to splits, in the layout of ESPnet's `--multiple_iterator`.

An id goes to the same split of every table. `espnet2.bin.split_scps` goes by line numbers,
and holds whole tables in memory.
"""

import itertools
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from espnet_pgpt.data.tables import Follower, iter_table, write_table
from espnet_pgpt.utils.files import count_lines, write_text, writing


def by_speaker(utt2spk: Path, splits: int) -> Iterator[tuple[str, int]]:
    """Give each speaker to the emptiest split. Only one who would overfill it is in several."""
    sizes, most = [0] * splits, max(1, count_lines(utt2spk) // splits)
    for _, run in itertools.groupby(iter_table(utt2spk), key=lambda row: row[1]):
        for rows in itertools.batched(run, most):
            split = sizes.index(min(sizes))
            sizes[split] += len(rows)
            yield from ((key, split) for key, _ in rows)


def split_tables(tables: Sequence[Path], output: Path, splits: int) -> None:
    """If `utt2spk` is among them, prompts are drawn, and so a speaker's lines stay together."""
    utt2spk, dealt = next((t for t in tables if t.name == "utt2spk"), None), output / "utt2split"
    if utt2spk:
        write_table(dealt, by_speaker(utt2spk, splits))
    for table in tables:
        directory, places = output / table.name, Follower([dealt])
        with ExitStack() as stack:
            files = [stack.enter_context(writing(directory / f"split.{n}")) for n in range(splits)]
            for key, value in iter_table(table):
                split = int(places[key]) if utt2spk else zlib.crc32(key.encode()) % splits
                files[split].write(f"{key} {value}\n")
        write_text(directory / "num_splits", f"{splits}\n")
