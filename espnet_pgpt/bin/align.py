"""Write each utterance's `text` ids, `durations` and `shape`, or why it is skipped."""

from espnet_pgpt.recipe import alignment, program


def main() -> None:
    alignment.align_all(alignment.add_inputs(program.job_parser(__doc__)).parse_args())


if __name__ == "__main__":
    program.run(main)
