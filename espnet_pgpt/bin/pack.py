"""Zip a pack's folder for ESPnet's model zoo, with a model card."""

import argparse
from pathlib import Path

from espnet_pgpt.recipe import packing, program


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--train", type=Path, help="the training set's folder")
    parser.add_argument("--credit", help="whose the corpus is")
    parser.add_argument("--pretrained", help="the model that was fine-tuned")
    parser.add_argument("--license", default="unknown")
    parser.add_argument("--results", type=Path, nargs="*", default=[], help="<set>/RESULTS.md")
    parser.add_argument("--system", default=packing.SYSTEM, help="the model's row in those")
    packing.pack(parser.parse_args())


if __name__ == "__main__":
    program.run(main)
