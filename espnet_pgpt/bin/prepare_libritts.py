"""Write data/{train,dev,test} from LibriTTS or LibriTTS-R, with the paper's splits."""

import argparse
import itertools
from pathlib import Path

from espnet_pgpt.data.corpora import libritts
from espnet_pgpt.data.tables import write_data_dir
from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import stage
from espnet_pgpt.utils.progress import announce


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
        return
    for name, subsets in libritts.SETS.items():
        if not (present := [subset for subset in subsets if (root / subset).is_dir()]):
            raise InputError(
                f"{root} has none of {', '.join(subsets)}. "
                "Pass --local_data_opts --download to fetch what it lacks."
            )
        for subset in sorted(set(subsets) - set(present)):
            announce(f"{name} goes without {subset}. --local_data_opts --download would fetch it.")
        found = (libritts.find_utterances(root / subset) for subset in present)
        write_data_dir(args.output / name, itertools.chain(*found))


if __name__ == "__main__":
    stage.run(main)
