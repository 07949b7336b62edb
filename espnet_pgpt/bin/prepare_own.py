"""Write data/{train,dev,test} from a folder of recordings, a metadata.csv or a Kaldi directory."""

import argparse
from pathlib import Path

from espnet_pgpt.data.corpora import own
from espnet_pgpt.data.tables import write_data_dir
from espnet_pgpt.recipe import stage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    for name, members in own.split(own.find_utterances(args.corpus)).items():
        write_data_dir(args.output / name, members)


if __name__ == "__main__":
    stage.run(main)
