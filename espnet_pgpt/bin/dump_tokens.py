"""Write each utterance's tokens, int16 `(frames, streams, layers)`, to Kaldi archives."""

from espnet_pgpt.recipe import dumps, program


def main() -> None:
    parser = dumps.add_inputs(program.job_parser(__doc__))
    if program.has_work(args := parser.parse_args()):
        dumps.dump_tokens(args)


if __name__ == "__main__":
    program.run(main)
