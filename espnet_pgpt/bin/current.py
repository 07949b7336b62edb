"""List the folders of a glob whose input files are still as they were when a guard made them."""

import argparse

from espnet_pgpt.recipe import guard, program


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("glob")
    parser.add_argument("--unfinished", action="store_true", help="list those too")
    args = parser.parse_args()
    for folder in guard.outputs(args.glob):
        if folder.is_dir() and guard.holds(folder, args.unfinished):
            print(folder)


if __name__ == "__main__":
    program.run(main)
