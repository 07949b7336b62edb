"""Zip a pack's folder for ESPnet's model zoo."""

import argparse
from pathlib import Path

from espnet_pgpt.bin import stage
from espnet_pgpt.synthesis.pack import write_zip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    write_zip(args.model, args.output)


if __name__ == "__main__":
    stage.run(main)
