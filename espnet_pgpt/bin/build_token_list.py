"""Write the table of text symbols."""

import argparse
from pathlib import Path

from espnet_pgpt.data.tables import iter_table
from espnet_pgpt.recipe import program
from espnet_pgpt.text.encoder import build_table
from espnet_pgpt.utils.files import read_yaml


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="the training set's transcripts")
    parser.add_argument("output", type=Path)
    parser.add_argument("--token_type", choices=["phn", "bpe"], required=True)
    parser.add_argument("--nbpe", type=int, required=True, help="the most pieces there may be")
    parser.add_argument("--pretrained", type=Path, help="a text.yaml whose table is kept")
    args = parser.parse_args()
    kept = read_yaml(args.pretrained) if args.pretrained else None
    texts = (text for _, text in iter_table(args.text))
    build_table(texts, args.token_type, args.nbpe, args.output, kept)


if __name__ == "__main__":
    program.run(main)
