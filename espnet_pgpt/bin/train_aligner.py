"""Train the aligner on a sample of the first set, and write `aligner.npz`."""

from pathlib import Path

from espnet_pgpt.recipe import alignment, program


def main() -> None:
    parser = alignment.add_inputs(program.sets_parser(__doc__))
    parser.add_argument("--pretrained", type=Path, help="an aligner.npz to start from")
    alignment.train_aligner(parser.parse_args())


if __name__ == "__main__":
    program.run(main)
