"""Write each utterance's tokens, int16 `(frames, streams, layers)`, to Kaldi archives."""

from pathlib import Path

from espnet_pgpt.recipe import dumps, stage


def main() -> None:
    parser = stage.job_parser(__doc__)
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--features", type=Path, nargs="+", help="the feature cache, or each set's")
    if stage.has_work(args := parser.parse_args()):
        dumps.dump_tokens(args)


if __name__ == "__main__":
    stage.run(main)
