"""Cache the mel spectrogram and the frozen features of each utterance, as float16."""

from pathlib import Path

from espnet_pgpt.recipe import dumps, program


def main() -> None:
    parser = program.job_parser(__doc__)
    parser.add_argument("--features_config", type=Path, required=True)
    if program.has_work(args := parser.parse_args()):
        dumps.dump_features(args)


if __name__ == "__main__":
    program.run(main)
