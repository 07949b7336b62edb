"""Read every recording, and note its length in frames or why it is unusable."""

from espnet_pgpt.recipe import selection, stage


def main() -> None:
    parser = stage.job_parser(__doc__)
    parser.add_argument("--min_seconds", type=float, required=True)
    parser.add_argument("--max_seconds", type=float, required=True)
    selection.check_audio(parser.parse_args())


if __name__ == "__main__":
    stage.run(main)
