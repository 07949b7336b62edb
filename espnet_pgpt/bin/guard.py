"""Run commands unless their output is current: `guard OUTPUT [options] --run COMMAND...`.

Each `--run` begins a command. Its words count as inputs, but for its runner's, and so does what
each file or folder that it names holds. Declare a part of a folder, and only that part counts.
"""

import argparse
import itertools
import os
import sys
from pathlib import Path

from espnet_pgpt.recipe import jobs, program
from espnet_pgpt.recipe.guard import Guard
from espnet_pgpt.recipe.runs import RunGuard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    named: dict = {"nargs": "+", "action": "append", "default": [], "metavar": ("NAME", "PATH")}
    add("output", type=Path, help="the folder that the commands write")
    add("--input", **named, help="counts by its contents")
    add("--watch", **named, help="counts by its files' sizes and times; an scp by those it names")
    add("--value", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"))
    add("--updates", type=Path, nargs="+", default=[], help="watched, from when the commands end")
    add("--ignore", nargs="+", action="extend", default=[], help="options that do not count")
    add("--result", metavar="GLOB", help="is in the output once that is whole; default: any file")
    add("--share", metavar="GLOB", default="", help="link to one of these with the same inputs")
    add("--in_place", action="store_true", help="the commands themselves spare the user's files")
    add("--always", action="store_true", help="it is never current")
    add("--lenient", action="store_true", help="with --skip, it serves even if out of date")
    add("--trains", type=Path, metavar="CONFIG", help="the output is ESPnet's, and is resumed")
    add("--overrides", default="", help="the options that override that config")
    add("--binding", **named, help="an input of that run whose change cannot be accepted")
    add("--accept", action="store_true", help="keep a run, or the user's folder, despite changes")
    add("--skip", action="store_true", help="run nothing, and only find the output")
    add("--ledger", type=Path, help="a file that the guards of one run share")
    add("--title", default="Run")
    parts = itertools.groupby(sys.argv[1:], "--run".__eq__)
    own, *commands = [[*words] for is_mark, words in parts if not is_mark] or [[]]
    args = parser.parse_args(own, argparse.Namespace(commands=commands))
    args.output = Path(os.path.normpath(args.output))
    (RunGuard if args.trains else Guard)(args).run()


if __name__ == "__main__":
    program.run(lambda: jobs.interruptible(main))
