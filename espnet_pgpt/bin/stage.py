"""What the entry points of the stages share."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from espnet_pgpt.data import shards
from espnet_pgpt.data.progress import announce
from espnet_pgpt.data.tables import Utterance, read_data_dir
from espnet_pgpt.errors import InputError


def run(main: Callable[[], object]) -> None:
    """Run `main`, and end on a user's mistake with its message alone."""
    try:
        main()
    except InputError as error:
        sys.exit(f"Error: {error}")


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
    return parser


def run_job(args: argparse.Namespace, work: Callable[[Utterance], shards.Results]) -> None:
    for name in args.sets:
        utterances = read_data_dir(args.data / name)
        shards.run_job(work, utterances, args.output / name, args.job, args.nj)


def merge_kept(directory: Path, utterances: int, table: str) -> dict[str, str]:
    """Merge a stage that may skip utterances, and return `table`. Stop if it skipped most."""
    tables = shards.merge(directory, utterances)
    kept, skipped = tables.get(table, {}), tables.get("skipped", {})
    summary = f"{len(skipped)} of {utterances} utterances skipped, see {directory / 'skipped'}"
    if not utterances:
        raise InputError(f"The set {directory.name} is empty.")
    if len(skipped) > len(kept):
        key, reason = next(iter(skipped.items()))
        raise InputError(f"{summary}. The first is {key}: {reason}")
    if skipped:
        announce(summary)
    return kept
