"""Cache the mel spectrogram and the frozen features of each utterance, as float16."""

from pathlib import Path

from espnet_pgpt.recipe import dumps, stage


def main() -> None:
    parser = stage.job_parser(__doc__)
    parser.add_argument("--features_config", type=Path, required=True)
    if stage.has_work(args := parser.parse_args()):
        dumps.dump_features(args)


if __name__ == "__main__":
    stage.run(main)
