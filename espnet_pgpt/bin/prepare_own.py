"""Write data/{train,dev,test} from a folder of recordings, a metadata.csv or a Kaldi directory."""

import argparse
from pathlib import Path

from espnet_pgpt.data.corpora import own
from espnet_pgpt.recipe import stage
from espnet_pgpt.recipe.preparation import write_sets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    write_sets(args.corpus, args.output, own.split(own.find_utterances(args.corpus)))


if __name__ == "__main__":
    stage.run(main)
