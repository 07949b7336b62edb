"""Write data directories of the usable utterances, with prompts, speaker ids and a list."""

from pathlib import Path

from espnet_pgpt.recipe import program, selection


def main() -> None:
    parser = program.sets_parser(__doc__)
    parser.add_argument("--speakers", type=Path, help="the training set's utt2spk")
    selection.select_utterances(parser.parse_args())


if __name__ == "__main__":
    program.run(main)
