"""Write each utterance's tokens, int16 `(frames, streams, layers)`, to Kaldi archives."""

from espnet_pgpt.recipe import dumps, stage


def main() -> None:
    parser = dumps.add_inputs(stage.job_parser(__doc__))
    if stage.has_work(args := parser.parse_args()):
        dumps.dump_tokens(args)


if __name__ == "__main__":
    stage.run(main)
