"""Work over a data directory in shards, so that jobs share it and a rerun resumes it."""

import io
import itertools
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

import kaldiio
import numpy as np

from espnet_pgpt.data.tables import Utterance, write_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_text, writing
from espnet_pgpt.utils.ownership import published
from espnet_pgpt.utils.progress import progress

MIN_SIZE, MAX_SHARDS = 100, 2000

type Results = Mapping[str, np.ndarray | str | int]
"""What an utterance gives. An array goes to `<name>.ark` and `.scp`, the rest to `<name>`."""


def shard_sizes(directory: Path, utterances: int) -> dict[Path, int]:
    size = max(MIN_SIZE, -(-utterances // MAX_SHARDS))
    starts = enumerate(range(0, utterances, size))
    return {directory / "shards" / str(n): min(size, utterances - start) for n, start in starts}


def pending(directory: Path, utterances: int) -> dict[Path, int]:
    sizes = shard_sizes(directory, utterances)
    return {shard: size for shard, size in sizes.items() if not (shard / ".done").exists()}


def write_shard(shard: Path, results: Iterable[tuple[str, Results]]) -> None:
    shutil.rmtree(shard, ignore_errors=True)
    shard.mkdir(parents=True)
    tables: dict[str, dict[str, object]] = defaultdict(dict)
    for key, result in results:
        for name, value in result.items():
            if isinstance(value, np.ndarray):
                ark, line = shard / f"{name}.ark", io.StringIO()
                kaldiio.save_ark(str(ark), {key: value}, line, append=True, write_function="numpy")
                offset = line.getvalue().rpartition(":")[2].strip()
                tables[f"{name}.scp"][key] = f"{published(ark)}:{offset}"
            else:
                tables[name][key] = " ".join(str(value).splitlines())
    for name, table in tables.items():
        write_table(shard / name, table)
    (shard / ".done").touch()


def run_job(
    work: Callable[[Utterance], Results],
    utterances: Iterable[Utterance],
    count: int,
    directory: Path,
    job: int,
    jobs: int,
) -> None:
    """Do the unfinished shards of `count` utterances that fall to `job`, from 1, of `jobs`."""
    own = {s: n for s, n in pending(directory, count).items() if int(s.name) % jobs == job - 1}
    stream = iter(utterances)
    with progress(sum(own.values()), directory.name) as bar:

        def counted(utterance: Utterance) -> tuple[str, Results]:
            bar.update()
            return utterance.id, work(utterance)

        for shard, size in shard_sizes(directory, count).items() if own else ():
            members = list(itertools.islice(stream, size))
            if shard in own:
                write_shard(shard, map(counted, members))


def merge(directory: Path, utterances: int) -> Counter[str]:
    """Join the shards' tables into tables in `directory`, and return how many lines each has."""
    if unfinished := pending(directory, utterances):
        raise InputError(f"{min(unfinished)} is unfinished. Run the stage again.")
    files: dict[str, TextIO] = {}
    lines: Counter[str] = Counter()
    with ExitStack() as stack:
        for shard in shard_sizes(directory, utterances):
            for path in shard.glob("[!.]*"):
                if path.suffix != ".ark":
                    if path.name not in files:
                        files[path.name] = stack.enter_context(writing(directory / path.name))
                    text = read_text(path)
                    files[path.name].write(text)
                    lines[path.name] += text.count("\n")
    return lines
