"""Read every recording, and note its length in frames or why it is unusable."""

from espnet_pgpt.recipe import program, selection


def main() -> None:
    parser = program.job_parser(__doc__)
    parser.add_argument("--min_seconds", type=float, required=True)
    parser.add_argument("--max_seconds", type=float, required=True)
    selection.check_audio(parser.parse_args())


if __name__ == "__main__":
    program.run(main)
