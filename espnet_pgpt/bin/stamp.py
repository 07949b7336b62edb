"""Print `run` or `done` for a stage of a recipe that holds release 0.2.0's pgpt.sh."""

import argparse
from pathlib import Path

from espnet_pgpt.recipe import legacy, stage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("stale", choices=["delete", "set_aside", "overwrite"])
    parser.add_argument("--settings", default="")
    parser.add_argument("--inputs", type=Path, nargs="*", default=[])
    print("run" if legacy.must_run(**vars(parser.parse_args())) else "done")


if __name__ == "__main__":
    stage.run(main)
