"""`pgpt mos`: a blind listening test. Late imports let a mistake show at once."""

import argparse
import json
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from espnet_pgpt.cli.measuring import named_folders
from espnet_pgpt.data.lists import read_list, systems_of
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils import markdown

HELP = "Run a blind listening test for MOS and SMOS."
PORT = 8060


def new(args: argparse.Namespace) -> None:
    """Make a listening test from a list and folders of <id>.wav."""
    if min(args.sentences, args.per_listener) < 1:
        raise InputError("--sentences and --per-listener must be 1 or more.")
    rows = read_list(args.list, args.root)
    systems = systems_of(rows, named_folders(args.folders))
    from espnet_pgpt.web.mos.clips import draw_sentences
    from espnet_pgpt.web.mos.store import ListeningTest

    sentences = draw_sentences(rows, systems, args.sentences, args.seed, args.skip_missing)
    test = ListeningTest.create(args.output, list(systems), sentences, args.per_listener)
    print(
        f"{len(test.sentences)} sentences from each of {', '.join(systems)}. "
        f"A listener gives {test.trials} ratings.\n"
        f"To open the test, run: pgpt mos serve {shlex.quote(str(args.output))}"
    )


def serve(args: argparse.Namespace) -> None:
    """Serve a listening test at a secret link, and save each rating in it."""
    from espnet_pgpt.web.mos.store import ListeningTest

    test = ListeningTest(args.test)
    try:
        from espnet_pgpt.web import pages
        from espnet_pgpt.web.mos.server import build_app
    except ImportError as error:
        raise InputError(f"{error}. Install espnet_pgpt with its `demo` extra.") from error
    listener = pages.listen(args.host, [args.port])
    print(f"The listeners' link: {pages.url_of(listener)}{test.key}/", flush=True)
    if args.host == "127.0.0.1":
        print("It opens only on this machine. For others, give --host 0.0.0.0.", file=sys.stderr)
    pages.server_of(build_app(test)).run([listener])


def table(args: argparse.Namespace) -> None:
    """Print each system's MOS and SMOS with their intervals, and who has listened."""
    from espnet_pgpt.scoring.mos import Rating, summarize, tabulate
    from espnet_pgpt.web.mos.store import SCALES, ListeningTest

    test = ListeningTest(args.test)
    listeners = test.listeners()
    if unknown := set(args.exclude) - {number for number, *_ in listeners}:
        raise InputError(f"{args.test} has no listener {min(unknown)}.")
    ratings = [Rating(*row) for row in test.ratings() if row[0] not in args.exclude]
    if not ratings:
        raise InputError(f"{args.test} has no ratings to count. `pgpt mos serve` collects them.")
    summaries = summarize(ratings, test.missing, SCALES)
    if args.json:
        content = {"systems": summaries, "ratings": [rating._asdict() for rating in ratings]}
        return print(json.dumps(content, indent=2))
    header = "listener", "name", "rated", "minutes", "counted"
    rows = (
        (n, name, f"{rated}/{test.trials}", round(minutes), "no" if n in args.exclude else "yes")
        for n, name, rated, minutes in listeners
    )
    print(tabulate(summaries, SCALES), markdown.table([header, *rows]), sep="\n\n")


def add_commands(parser: argparse.ArgumentParser, options: Mapping[str, Any]) -> None:
    """Add the three steps to `pgpt mos`. `options` are those that other commands have too."""
    subparsers = parser.add_subparsers(required=True, metavar="STEP")

    def step(run: Callable[..., None], *shared: str) -> argparse.ArgumentParser:
        sub = subparsers.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        sub.set_defaults(run=run)
        for option in shared:
            sub.add_argument(option, **options[option])
        return sub

    sub = step(new, "list", "--root", "--seed")
    sub.add_argument("folders", nargs="+", metavar="[NAME=]DIR")
    sub.add_argument("-o", "--output", type=Path, required=True, metavar="TEST", help="a new file")
    sub.add_argument("--sentences", type=int, default=50, help="how many to draw; default: 50")
    sub.add_argument(
        "--per-listener", type=int, default=10, help="how many of them one rates; default: 10"
    )
    sub.add_argument(
        "--skip-missing", action="store_true", help="pass over a sentence that a system lacks"
    )

    sub = step(serve)
    sub.add_argument("test", type=Path, metavar="TEST")
    sub.add_argument("--host", default="127.0.0.1", help="default: only this machine")
    sub.add_argument("--port", type=int, default=PORT, help=f"default: {PORT}")

    sub = step(table, "--json")
    sub.add_argument("test", type=Path, metavar="TEST")
    sub.add_argument(
        "--exclude", type=int, nargs="+", default=[], metavar="N", help="listeners to leave out"
    )
