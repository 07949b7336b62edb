"""Work over a data directory in shards, so that jobs share it and a rerun resumes it."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import kaldiio
import numpy as np

from espnet_pgpt.data.progress import progress
from espnet_pgpt.data.tables import Utterance, read_table, write_table
from espnet_pgpt.errors import InputError

SHARD_SIZE = 100

type Results = Mapping[str, np.ndarray | str | int]
"""What an utterance gives. An array goes to `<name>.ark` and `.scp`, the rest to `<name>`."""


def shard_directories(directory: Path, utterances: int) -> list[Path]:
    return [directory / "shards" / str(index) for index in range(-(-utterances // SHARD_SIZE))]


def run_job(
    work: Callable[[Utterance], Results],
    utterances: Sequence[Utterance],
    directory: Path,
    job: int,
    jobs: int,
) -> None:
    """Do the unfinished shards that fall to `job`, counted from 1, of `jobs`."""
    pending = {
        shard: utterances[index * SHARD_SIZE : (index + 1) * SHARD_SIZE]
        for index, shard in enumerate(shard_directories(directory, len(utterances)))
        if index % jobs == job - 1 and not (shard / ".done").exists()
    }
    with progress(sum(map(len, pending.values())), directory.name) as bar:
        for shard, members in pending.items():
            shutil.rmtree(shard, ignore_errors=True)
            shard.mkdir(parents=True)
            tables: dict[str, dict[str, object]] = defaultdict(dict)
            for utterance in members:
                for name, value in work(utterance).items():
                    if isinstance(value, np.ndarray):
                        ark, scp = (str(shard / f"{name}.{end}") for end in ("ark", "scp"))
                        entry = {utterance.id: value}
                        kaldiio.save_ark(ark, entry, scp, append=True, write_function="numpy")
                    else:
                        tables[name][utterance.id] = value
                bar.update()
            for name, table in tables.items():
                write_table(shard / name, table)
            (shard / ".done").touch()


def merge(directory: Path, utterances: int) -> dict[str, dict[str, str]]:
    """Join the shards' tables into tables in `directory`, and return them by name."""
    tables: dict[str, dict[str, str]] = defaultdict(dict)
    for shard in shard_directories(directory, utterances):
        if not (shard / ".done").exists():
            raise InputError(f"{shard} is unfinished. Run the stage again.")
        for path in sorted(shard.glob("[!.]*")):
            if path.suffix != ".ark":
                tables[path.name].update(read_table(path))
    for name, table in tables.items():
        write_table(directory / name, table)
    return tables
