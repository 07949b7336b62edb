"""Write data/{train,dev,test} from a Common Voice release, split by speaker."""

import argparse
from pathlib import Path

from espnet_pgpt.data.corpora import commonvoice
from espnet_pgpt.data.corpora.sets import write_sets
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import program
from espnet_pgpt.utils.progress import announce


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--held_out", type=int, default=20, help="speakers for dev and test")
    parser.add_argument("--clips_per_speaker", type=int, help="default: all there are")
    parser.add_argument(
        "--exclude", nargs="*", default=[], help="the starts of client_ids, or files of them"
    )
    args = parser.parse_args()
    if not (tables := commonvoice.find_tables(args.corpus)):
        raise InputError(
            f"{args.corpus} holds no {commonvoice.TABLE} of English or Mandarin. "
            "Set COMMONVOICE to a locale's folder, such as cv-corpus-17.0-2024-03-15/zh-CN."
        )
    excluded = commonvoice.read_exclusions(args.exclude)
    utterances = [u for table in tables for u in commonvoice.read_clips(table, excluded)]
    sets = commonvoice.split(utterances, args.held_out, args.clips_per_speaker)
    for name, members in sets.items():
        announce(f"{name}: {len(members)} clips by {len({u.speaker for u in members})} speakers")
        sets[name] = commonvoice.trim(members, args.output / commonvoice.TRIMS)
    write_sets(args.corpus, args.output, sets, segments=True)


if __name__ == "__main__":
    program.run(main)
