"""Write the data that the stock baseline is trained on."""

from pathlib import Path

from espnet_pgpt.recipe import program
from espnet_pgpt.recipe.baseline_dump import dump_baseline


def main() -> None:
    parser = program.job_parser(__doc__)
    parser.add_argument("--aligned", type=Path, required=True, help="the alignments")
    parser.add_argument("--model", type=Path, required=True, help="the pack's folder")
    if program.has_work(args := parser.parse_args()):
        dump_baseline(args)


if __name__ == "__main__":
    program.run(main)
