"""What the programs in `bin` share."""

import argparse
import errno
import sys
from collections.abc import Callable
from pathlib import Path

from espnet_pgpt.data.tables import Utterance, iter_data_dir, iter_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import shards
from espnet_pgpt.utils.files import count_lines
from espnet_pgpt.utils.progress import announce


def run(main: Callable[[], object]) -> None:
    """Run `main`, and end on a user's mistake with its message alone."""
    try:
        main()
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit("Error: The disk is full. Free some space, and the same command goes on.")


def sets_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser for a stage that makes `<output>/<set>` from `<data>/<set>`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="holds a data directory a set")
    parser.add_argument("--sets", nargs="+", required=True)
    parser.add_argument("--output", type=Path, required=True)
    return parser


def job_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser for one of several jobs that share such a stage."""
    parser = sets_parser(description)
    parser.add_argument("--job", type=int, default=1, help="this job's number, from 1")
    parser.add_argument("--nj", type=int, default=1, help="how many jobs there are")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    return parser


def job_device(args: argparse.Namespace) -> str:
    """The job's runner decides which GPU it sees."""
    from espnet_pgpt.utils.hardware import find_device

    return str(find_device(args.device))


def set_size(args: argparse.Namespace, name: str) -> int:
    return count_lines(args.data / name / "utt2spk")


def has_work(args: argparse.Namespace) -> bool:
    """Tell whether any shard falls to this job. One with none need load no model."""
    left = (shards.pending(args.output / name, set_size(args, name)) for name in args.sets)
    found = any(int(shard.name) % args.nj == args.job - 1 for own in left for shard in own)
    if not found:
        print(f"No unfinished shard in {args.output} falls to this job.")
    return found


def run_job(args: argparse.Namespace, work: Callable[[Utterance], shards.Results]) -> None:
    for name in args.sets:
        utterances, count = iter_data_dir(args.data / name), set_size(args, name)
        shards.run_job(work, utterances, count, args.output / name, args.job, args.nj)


def merge_kept(directory: Path, utterances: int) -> None:
    """Merge a stage that may skip utterances. Stop if it skipped most."""
    if not utterances:
        raise InputError(f"The set {directory.name} is empty.")
    skipped = shards.merge(directory, utterances)["skipped"]
    summary = f"{skipped} of {utterances} utterances skipped, see "
    if skipped > utterances / 2:
        key, reason = next(iter_table(directory / "skipped"))
        raise InputError(f"{summary}{directory / 'skipped'}. The first is {key}: {reason}")
    if skipped:
        announce(f"{summary}{directory / 'skipped'}")
