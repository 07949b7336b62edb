"""Join the train, dev and test of several corpora or languages, and balance them."""

import argparse
import math
from pathlib import Path

from espnet_pgpt.constants import GRADES
from espnet_pgpt.data.corpora.joining import Part
from espnet_pgpt.data.corpora.sets import SETS, write_sets
from espnet_pgpt.recipe import program


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="+", metavar="NAME=DIR", help="the three sets, or bare recordings"
    )
    parser.add_argument("output", type=Path)
    parser.add_argument(
        "--hours", nargs="+", type=float, default=[math.inf], help="the most of a training set"
    )
    parser.add_argument(
        "--grades", nargs="+", type=int, choices=range(GRADES), default=[0], help="0 is cleanest"
    )
    args = parser.parse_args()
    named = dict(part.partition("=")[::2] for part in args.parts)
    if len(named) < len(args.parts) or not all(named.values()):
        parser.error("give each corpus as NAME=DIR, with a name of its own")
    if args.output.resolve() in (Path(folder).resolve() for folder in named.values()):
        parser.error(f"{args.output} is one of the corpora. Name another output")
    if {len(args.hours), len(args.grades)} - {1, len(named)}:
        parser.error("--hours and --grades take one value, or one for each corpus")
    settings = zip(named.items(), args.hours * len(named), args.grades * len(named), strict=False)
    parts = [Part(name, Path(folder), hours, grade) for (name, folder), hours, grade in settings]
    graded = {name: dict(row for part in parts for row in part.read(name)) for name in SETS}
    tables = {f"{n}/utt2grade": sorted((u.id, g) for u, g in graded[n].items()) for n in SETS}
    write_sets(parts[0].folder, args.output, graded, tables, segments=True)


if __name__ == "__main__":
    program.run(main)
