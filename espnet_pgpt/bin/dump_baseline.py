"""Write the data that the stock baseline is trained on."""

from pathlib import Path

from espnet_pgpt.recipe import stage
from espnet_pgpt.recipe.baseline_dump import dump_baseline


def main() -> None:
    parser = stage.job_parser(__doc__)
    parser.add_argument("--aligned", type=Path, required=True, help="the alignments")
    parser.add_argument("--model", type=Path, required=True, help="the pack's folder")
    if stage.has_work(args := parser.parse_args()):
        dump_baseline(args)


if __name__ == "__main__":
    stage.run(main)
