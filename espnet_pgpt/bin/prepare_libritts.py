"""Write data/{train,dev,test} from LibriTTS or LibriTTS-R, with the paper's splits."""

import argparse
from pathlib import Path

from espnet_pgpt.data.corpora import libritts
from espnet_pgpt.data.corpora.sets import write_sets
from espnet_pgpt.recipe import program


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument(
        "--edition", choices=libritts.EDITIONS, help="default: what is there, or else LibriTTS"
    )
    parser.add_argument("--download", action="store_true", help="add what an existing copy lacks")
    parser.add_argument("--mirror", default=libritts.MIRROR, help="default: %(default)s")
    parser.add_argument("--fetch_only", action="store_true", help="write no data directories")
    args = parser.parse_args()
    root = libritts.find_root(args.corpus, args.edition)
    if args.fetch_only:
        libritts.fetch(root, args.edition, args.mirror, args.download)
    else:
        write_sets(root, args.output, libritts.find_sets(root, args.edition))


if __name__ == "__main__":
    program.run(main)
