"""Parallel GPT: speak any text in the voice of a short recording."""

# Each command imports what it needs, so that `--help` and mistakes answer at once.

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from espnet_pgpt import __version__
from espnet_pgpt.data.files import write_text
from espnet_pgpt.data.lists import LAYOUT, read_list
from espnet_pgpt.errors import InputError

if TYPE_CHECKING:
    from espnet_pgpt.synthesis.api import ParallelGPT


def load(args: argparse.Namespace) -> "ParallelGPT":
    from espnet_pgpt.synthesis.api import ParallelGPT

    return ParallelGPT.from_pretrained(args.model, args.device)


def say(args: argparse.Namespace) -> None:
    """Speak a text."""
    if args.ref and args.ref.resolve() == args.output.resolve():
        raise InputError(f"{args.output} is the reference. Choose another name for the output.")
    speech = load(args).say(args.text, args.ref, args.seed)
    speech.save(args.output)
    if not speech.ended:
        print("The model did not come to an end, and was cut off.", file=sys.stderr)


def decode(args: argparse.Namespace) -> None:
    """Speak every row of a Seed-TTS list, to DIR/<id>.wav."""
    rows = read_list(args.list)
    from espnet_pgpt.synthesis import decode

    failures, cut_off = decode.decode(load(args), rows, args.output, args.seed)
    if cut_off:
        print(f"{len(cut_off)} did not end, and were cut off: {' '.join(cut_off)}", file=sys.stderr)
    if failures:
        reasons = "".join(f"\n  {key}: {reason}" for key, reason in failures.items())
        raise InputError(f"{len(failures)} of {len(rows)} rows were not spoken:{reasons}")


def score(args: argparse.Namespace) -> None:
    """Score folders of <id>.wav: word error rate, speaker similarity and DNSMOS."""
    rows = read_list(args.list)
    folders = {folder.resolve().name: folder for folder in args.folders}
    if len(folders) < len(args.folders):
        raise InputError("Two folders have the same name, and scores are keyed by name.")
    for folder in args.folders:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder.")
    from espnet_pgpt.scoring.judges import Judges
    from espnet_pgpt.scoring.score import Scorer, summarize, tabulate
    from espnet_pgpt.synthesis.api import find_device

    scorer = Scorer(rows, Judges(args.whisper, find_device(args.device)))
    results = {name: scorer(folder) for name, folder in folders.items()}
    summaries = {name: summarize(found) for name, found in results.items()}
    if args.output:
        write_text(args.output / "RESULTS.md", tabulate(summaries) + "\n")
        details = json.dumps(results, default=asdict, indent=1, ensure_ascii=False)
        write_text(args.output / "rows.json", details)
    print(json.dumps(summaries, indent=2) if args.json else tabulate(summaries))


def ladder(args: argparse.Namespace) -> None:
    """Write five folders to score: the recordings, then with each model added in turn."""
    rows = read_list(args.list)
    from espnet_pgpt.scoring.ladder import write_ladder

    write_ladder(load(args), rows, args.output, args.seed)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pgpt", description=__doc__)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[..., None], model: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        sub.set_defaults(run=run)
        sub.add_argument("--device", help="cpu, cuda, cuda:1...; default: a GPU if there is one")
        if model:
            sub.add_argument(
                "--model", default="starter", help="a folder, zip or Hub name; default: the starter"
            )
            sub.add_argument("--seed", type=int, default=0, help="default: 0")
        return sub

    sub = command(say)
    sub.add_argument("text", metavar="TEXT")
    sub.add_argument("--ref", type=Path, metavar="WAV", help="the voice; default: the built-in one")
    sub.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")
    for run in (decode, ladder):
        sub = command(run)
        sub.add_argument("list", type=Path, metavar="LIST", help=f"rows of {LAYOUT}")
        sub.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    sub = command(score, model=False)
    sub.add_argument("list", type=Path, metavar="LIST", help=f"rows of {LAYOUT}")
    sub.add_argument("folders", type=Path, nargs="+", metavar="DIR")
    sub.add_argument("--json", action="store_true", help="print JSON, keyed by folder name")
    sub.add_argument("--whisper", default="openai/whisper-small", help="default: %(default)s")
    sub.add_argument("-o", "--output", type=Path, help="write RESULTS.md and rows.json there")
    return parser


def main(arguments: list[str] | None = None) -> None:
    args = build_parser().parse_args(arguments)
    try:
        args.run(args)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
