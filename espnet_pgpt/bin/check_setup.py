"""Report unreadable configs and missing frozen weights."""

import argparse
from pathlib import Path

from espnet_pgpt.recipe import checks, stage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", type=Path, nargs="*")
    parser.add_argument("--features_config", type=Path)
    checks.check_configs(**vars(parser.parse_args()))


if __name__ == "__main__":
    stage.run(main)
