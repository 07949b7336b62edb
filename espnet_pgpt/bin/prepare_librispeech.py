"""Write data/{train,dev,test} from a corpus in LibriSpeech's layout."""

import argparse
from pathlib import Path

from espnet_pgpt.data.corpora import librispeech
from espnet_pgpt.data.tables import write_data_dir
from espnet_pgpt.recipe import stage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--held_out", type=int, default=8, help="speakers for dev and test")
    parser.add_argument("--minutes_per_speaker", type=float, help="default: all there is")
    parser.add_argument("--exclude", nargs="*", default=[], help="speakers to leave out")
    args = parser.parse_args()
    utterances = librispeech.find_utterances(args.corpus)
    sets = librispeech.split(utterances, args.held_out, args.minutes_per_speaker, args.exclude)
    for name, members in sets.items():
        write_data_dir(args.output / name, members)


if __name__ == "__main__":
    stage.run(main)
